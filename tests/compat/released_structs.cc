// Compiled with the release's headers. Fails if the library reads or writes past their structs.
#include <array>
#include <new>

#include <shapecache/client.h>

int main() {
  alignas(8) std::array<char, 256> memory{};
  memory.fill(1);
  auto* options = new (memory.data()) shapecache::ClientOptions;  // Leaves the padding as it is.
  const auto client = shapecache::Client::Connect(*options);
  options->~ClientOptions();
  const auto shape = client.GetOrCreate(shapecache::Shape::Dense(shapecache::DType::kInt8, {7}));

  memory.fill(1);
  const auto* stats = new (memory.data()) shapecache::LocalStats(client.LocalStats());
  return shape.is_shared() && stats->misses == 1 && memory.at(sizeof *stats) == 1 ? 0 : 1;
}
