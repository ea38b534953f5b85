// Mirrors a TAD pack's offsets. The heap stands in for a device's allocator.
#include <algorithm>
#include <iostream>

#include <shapecache/client.h>
#include <shapecache/device_mirror.h>

int main() {
  const shapecache::DeviceMirror mirror(
      [](int device, std::span<const int64_t> values) {
        std::cout << "upload " << values.size_bytes() << " bytes to device " << device << '\n';
        auto* copy = new int64_t[values.size()];
        std::ranges::copy(values, copy);
        return copy;
      },
      [](int device, void* address) {
        std::cout << "free on device " << device << '\n';
        delete[] static_cast<int64_t*>(address);
      });

  const auto client = shapecache::Client::Connect();
  const auto shape = shapecache::Shape::Dense(shapecache::DType::kFloat32, {32, 128, 768});
  const auto first = mirror.Offsets(client.GetOrCreateTad(shape, {-1}), /*device=*/0);
  const auto second = mirror.Offsets(client.GetOrCreateTad(shape, {2}), /*device=*/0);
  std::cout << (first == second ? "one copy" : "two copies") << '\n';
}
