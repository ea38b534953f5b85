// Holds the dense float32 shape of the given extents until standard input ends. First prints its
// id, whether it is shared, and its words.
#include <iostream>
#include <limits>
#include <string>
#include <vector>

#include <shapecache/client.h>

int main(int argc, char** argv) {
  std::vector<int64_t> extents;
  for (int i = 1; i < argc; ++i) extents.push_back(std::stoll(argv[i]));
  const auto client = shapecache::Client::Connect({.name = "cpp-worker", .strict = true});
  const shapecache::ShapeRef shape =
      client.GetOrCreate(shapecache::Shape::Dense(shapecache::DType::kFloat32, extents));

  std::cout << shape.id() << ' ' << std::boolalpha << shape.is_shared();
  char separator = ' ';
  for (const int64_t word : shape.words()) std::cout << std::exchange(separator, ',') << word;
  std::cout << '\n' << std::flush;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
}
