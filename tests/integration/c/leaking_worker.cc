// Makes a handle in each way, and prints them all. It is linked with each kind of library.
#include <shapecache.h>

#include <array>
#include <iostream>

#include <shapecache/client.h>

namespace kernels {

[[gnu::visibility("default"), gnu::noinline]] void Leak(int extent) {
  using shapecache::DType;
  using shapecache::Shape;
  const auto client =
      shapecache::Client::Connect({.deadline = std::chrono::minutes(1), .strict = true});
  const Shape shape = Shape::Dense(DType::kInt8, {2, extent});
  const auto handle = client.GetOrCreate(shape);
  const auto pack = client.GetOrCreateTad(shape, {0});
  const auto batch = client.GetOrCreateBatch(std::array{shapecache::RawWords(shape)});
  const auto reshaped = client.Reshape(shape, {-1});
  client.Pin(shape);
  client.PrintHandles(std::cout);

  shapecache_client* c_client = nullptr;
  shapecache_shape* c_shape = nullptr;
  shapecache_connect(nullptr, &c_client, nullptr);
  shapecache_get_or_create(c_client, shape.words().data(), shape.words().size(), &c_shape, nullptr);
  shapecache_print_handles(c_client, stdout, nullptr);
  shapecache_shape_release(c_shape);
  shapecache_disconnect(c_client);
}

}  // namespace kernels

int main(int argc, char** /*argv*/) { kernels::Leak(argc); }
