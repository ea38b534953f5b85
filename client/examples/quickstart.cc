#include <iostream>

#include <shapecache/client.h>

int main() {
  auto client = shapecache::Client::Connect({.name = "worker-3"});
  auto shape = shapecache::Shape::Dense(shapecache::DType::kFloat32, {32, 128, 768});
  shapecache::TadRef rows = client.GetOrCreateTad(shape, {-1});  // One copy for the whole host.
  std::cout << rows.count() << " rows; row 1 starts at " << rows.offsets()[1] << '\n';
}
