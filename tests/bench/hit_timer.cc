// Times hits in whichever libshapecache.so the loader has found, so that two versions can be
// compared through the very same calling code. It uses the daemon of $SHAPECACHE_RUNTIME_DIR.
//
// It first prints the library's path. Then, for each line "shape" or "tad" of its input, it replays
// those requests of the traces, and prints the nanoseconds of CPU time that one took.
#include <dlfcn.h>

#include <chrono>
#include <ctime>
#include <exception>
#include <iostream>
#include <string>

#include "client/lib/released_abi.h"
#include "shapecache/client.h"
#include "tests/bench/cpu_time.h"
#include "tests/bench/hits.h"
#include "tests/bench/workloads.h"

namespace shapecache::bench {
namespace {

std::string LibraryPath() {
  Dl_info library{};
  dladdr(dlsym(RTLD_DEFAULT, "shapecache_connect"), &library);
  return library.dli_fname;
}

template <auto hit>
[[gnu::noinline]] double NanosecondsPerHit(const Client& client, const text::Trace& trace) {
  const std::chrono::nanoseconds start = CpuTime(CLOCK_THREAD_CPUTIME_ID);
  const text::Request* keys = trace.keys.data();
  for (const uint32_t index : trace.order) hit(client, keys[index]);
  const std::chrono::duration<double, std::nano> spent = CpuTime(CLOCK_THREAD_CPUTIME_ID) - start;
  return spent.count() / static_cast<double>(trace.order.size());
}

void Serve() {
  const Client client =
      shapecache::released::Connect({.deadline = std::chrono::seconds(60), .strict = true});
  for (const text::Request& key : TraceShapes().keys) HitShape(client, key);
  for (const text::Request& key : TraceTads().keys) HitTad(client, key);
  std::cout << LibraryPath() << std::endl;
  for (std::string kind; std::getline(std::cin, kind);) {
    std::cout << (kind == "tad" ? NanosecondsPerHit<HitTad>(client, TraceTads())
                                : NanosecondsPerHit<HitShape>(client, TraceShapes()))
              << std::endl;
  }
}

}  // namespace
}  // namespace shapecache::bench

int main() try { shapecache::bench::Serve(); } catch (const std::exception& error) {
  std::cerr << "shapecache_hit_timer: " << error.what() << '\n';
  return 1;
}
