// A long-running worker, as the compose file and the Kubernetes example run it.
//
// It asks for the same shapes and TAD packs again and again, holds each until the next round, and
// checks every byte both when it takes a handle and before it lets go. It prints a line whenever it
// attaches to a daemon or loses one, exits with 1 on a wrong byte, and with 0 on SIGTERM or SIGINT.
#include <signal.h>

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "shapecache/client.h"

namespace {

using shapecache::Client;
using shapecache::DType;
using shapecache::Shape;

constexpr int64_t kMaxBatch = 32;
constexpr int64_t kMaxLength = 128;
constexpr int64_t kLengthStep = 16;
constexpr int64_t kWidth = 768;
constexpr timespec kPause{.tv_sec = 0, .tv_nsec = 100'000'000};

// A float32 tensor of [batch, length, kWidth], and its rows.
class Activations {
 public:
  Activations(const Client& client, int64_t batch, int64_t length)
      : batch_(batch), length_(length) {
    Renew(client);
  }

  // Swaps the handles for fresh ones. Throws if the old or the new ones hold a wrong byte.
  void Refresh(const Client& client) {
    Verify();
    Renew(client);
  }

 private:
  [[nodiscard]] Shape Expected() const {
    return Shape::Dense(DType::kFloat32, {batch_, length_, kWidth});
  }

  void Renew(const Client& client) {
    shape_ = client.GetOrCreate(Expected());
    rows_ = client.GetOrCreateTad(shape_, {-1});
    Verify();
  }

  void Verify() const {
    const Shape shape = Expected();
    const Shape row = Shape::Dense(DType::kFloat32, {kWidth});
    Require(std::ranges::equal(shape_.words(), shape.words()), "shape");
    Require(std::ranges::equal(rows_.shape().words(), row.words()), "row shape");
    Require(std::ranges::equal(rows_.dims(), shapecache::Int64s{2}), "dims");
    Require(std::cmp_equal(rows_.offsets().size(), batch_ * length_), "row count");
    int64_t expected = 0;
    for (const int64_t offset : rows_.offsets()) {
      Require(offset == expected, "offset");
      expected += kWidth;
    }
  }

  void Require(bool right, const char* part) const {
    if (right) return;
    throw std::runtime_error(std::string("wrong ") + part + " for batch " + std::to_string(batch_) +
                             ", length " + std::to_string(length_));
  }

  int64_t batch_;
  int64_t length_;
  shapecache::ShapeRef shape_;
  shapecache::TadRef rows_;
};

std::string DescribeAttachment(const shapecache::LocalStats& stats) {
  return stats.attached ? "attached to daemon " + std::to_string(stats.attachments)
                        : "not attached";
}

void Work(const sigset_t& stop_signals) {
  const Client client = Client::Connect();
  std::vector<Activations> held;
  for (int64_t batch = 1; batch <= kMaxBatch; ++batch) {
    for (int64_t length = kLengthStep; length <= kMaxLength; length += kLengthStep) {
      held.emplace_back(client, batch, length);
    }
  }

  std::string reported;
  do {
    for (Activations& activations : held) activations.Refresh(client);
    std::string attachment = DescribeAttachment(client.LocalStats());
    if (attachment != reported) std::cout << attachment << std::endl;
    reported = std::move(attachment);
  } while (sigtimedwait(&stop_signals, nullptr, &kPause) < 0);

  const shapecache::LocalStats stats = client.LocalStats();
  std::cout << "stopped after " << stats.hits << " hits, " << stats.misses << " misses and "
            << stats.fallbacks.total() << " private copies\n";
}

}  // namespace

int main() {
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGTERM);
  sigaddset(&stop_signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  try {
    Work(stop_signals);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
