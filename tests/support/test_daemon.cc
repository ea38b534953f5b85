#include "tests/support/test_daemon.h"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <utility>

namespace shapecache::test {
namespace {

int64_t AskForNewShapes(const Client& client, uint64_t bytes, int uses) {
  constexpr size_t kBatch = 128;
  static std::atomic<int64_t> next = 0;
  int64_t private_copies = 0;
  for (uint64_t sent = 0; sent < bytes;) {
    std::vector<Shape> shapes;
    shapes.reserve(kBatch);
    while (shapes.size() < kBatch) {
      shapes.push_back(Shape::Dense(DType::kInt16, {++next, 5, 11}));
      sent += shapes.back().words().size_bytes();
    }
    const std::vector<RawWords> batch(shapes.begin(), shapes.end());
    for (int use = 0; use < uses; ++use) {
      for (const ShapeRef& shape : client.GetOrCreateBatch(batch)) {
        if (!shape.is_shared()) ++private_copies;
      }
    }
  }
  return private_copies;
}

}  // namespace

std::string ProgramPath(const std::string& name) { return SHAPECACHE_BIN_DIR "/" + name; }

Shape NumberedShape(int64_t index) {
  return Shape::Dense(DType::kFloat32, {2 + index % 7, 3, 1 + index / 7});
}

int64_t Flood(const Client& client, uint64_t bytes) { return AskForNewShapes(client, bytes, 1); }
int64_t Churn(const Client& client, uint64_t bytes) { return AskForNewShapes(client, bytes, 2); }

void AbortOnSanitizerReport(const std::string& log) {
  for (const char* mark : {"Sanitizer: ", ": runtime error: "}) {  // The second is UBSan's.
    if (log.find(mark) == std::string::npos) continue;
    std::cerr << "a sanitizer has reported a fault in shapecached:\n" << log;
    std::abort();
  }
}

TestDaemon::TestDaemon(DaemonOptions options) : options_(std::move(options)) { Start(); }

TestDaemon::~TestDaemon() {
  Kill();
  AbortOnSanitizerReport(log());
}

void TestDaemon::Start() {
  std::vector<std::string> argv = {ProgramPath("shapecached"), "--runtime-dir=" + runtime_dir(),
                                   "--memory-limit=" + std::to_string(options_.memory_limit),
                                   "--metrics-listen=" + options_.metrics_listen};
  argv.insert(argv.end(), options_.flags.begin(), options_.flags.end());
  AbortOnSanitizerReport(log());
  std::filesystem::remove(log_path());
  process_ = Process::Spawn(argv, log_path());
  const auto ready = [&] { return log().find("ready") != std::string::npos; };
  if (!Eventually([&] { return !process_.running() || ready(); }) || !process_.running()) {
    throw std::runtime_error("shapecached did not start:\n" + log());
  }
}

void TestDaemon::Kill() {
  process_.Signal(SIGKILL);
  process_.Wait();
}

int TestDaemon::Stop() {
  process_.Signal(SIGTERM);
  return process_.Wait();
}

Client TestDaemon::Connect() const {
  return Connect({.deadline = std::chrono::seconds(60), .strict = true});
}

Client TestDaemon::Connect(ClientOptions options) const {
  options.runtime_dir = runtime_dir();
  return Client::Connect(options);
}

}  // namespace shapecache::test
