// Usage: shapecache_forking_worker attached|unattached
//
// A process of 200 MiB that forks in a loop until it is killed, and prints one byte for each fork.
// Each child exits at once. An attached worker holds shapes of the daemon in
// $SHAPECACHE_RUNTIME_DIR. An unattached one is the same program, but never connects.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <exception>
#include <iostream>
#include <optional>
#include <string_view>
#include <system_error>
#include <vector>

#include "shapecache/client.h"

namespace {

using shapecache::Client;

constexpr size_t kResidentBytes = size_t{200} << 20;
constexpr int64_t kHeldShapes = 100;

void Require(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

void FillMemory() {
  void* memory =
      mmap(nullptr, kResidentBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Require(memory != MAP_FAILED, "mmap");
  // Huge pages would leave a fork few page tables to copy. A kernel without them refuses this.
  madvise(memory, kResidentBytes, MADV_NOHUGEPAGE);
  std::memset(memory, 1, kResidentBytes);
}

[[noreturn]] void ForkForEver() {
  for (;;) {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    Require(child > 0, "fork");
    Require(waitpid(child, nullptr, 0) == child, "waitpid");
    Require(write(STDOUT_FILENO, ".", 1) == 1, "write");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode != "attached" && mode != "unattached") {
    std::cerr << "usage: shapecache_forking_worker attached|unattached\n";
    return 2;
  }
  FillMemory();
  std::optional<Client> client;
  std::vector<shapecache::ShapeRef> held;
  if (mode == "attached") {
    client = Client::Connect({.deadline = std::chrono::seconds(60), .strict = true});
    for (int64_t extent = 1; extent <= kHeldShapes; ++extent) {
      held.push_back(
          client->GetOrCreate(shapecache::Shape::Dense(shapecache::DType::kInt8, {extent})));
    }
  }
  ForkForEver();
} catch (const std::exception& error) {
  std::cerr << "shapecache_forking_worker: " << error.what() << '\n';
  return 1;
}
