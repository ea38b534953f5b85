// Prints "128 rows, shared" if a daemon answers, and "128 rows, private" if none does.
#include <iostream>

#include <shapecache/client.h>

int main() {
  const auto client = shapecache::Client::Connect();
  const auto shape = shapecache::Shape::Dense(shapecache::DType::kFloat32, {128, 768});
  const shapecache::TadRef rows = client.GetOrCreateTad(shape, {-1});
  std::cout << rows.count() << " rows, " << (rows.is_shared() ? "shared" : "private") << '\n';
}
