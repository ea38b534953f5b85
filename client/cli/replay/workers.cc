#include "client/cli/replay/workers.h"

#include <unistd.h>

#include <chrono>
#include <set>
#include <utility>
#include <vector>

#include "client/cli/io/output.h"
#include "client/cli/replay/check.h"
#include "core/shape/tad_plan.h"
#include "core/text/key_file.h"
#include "shapecache/client.h"

namespace shapecache::cli {
namespace {

using Clock = std::chrono::steady_clock;

Client Connect(const Endpoint& endpoint, const WorkerGroup::Worker& worker) {
  return Client::Connect({.name = fmt::format("replay-{}", worker.number),
                          .runtime_dir = endpoint.runtime_dir,
                          .deadline = endpoint.timeout});
}

Answer AnswerOf(const ShapeRef& shape) { return {shape.words()}; }
Answer AnswerOf(const TadRef& pack) { return {pack.shape().words(), pack.offsets(), pack.dims()}; }

// Calls `use` with the handle.
void LookUp(const Client& client, const text::Request& request, const auto& use) {
  if (request.dims) {
    use(client.GetOrCreateTad(request.shape(), *request.dims, request.keep_dims));
  } else {
    use(client.GetOrCreate(request.shape()));
  }
}

void Check(const text::Request& request, const Answer& answer, Tally& tally) {
  ++tally.checked;
  if (IsRight(request, answer) || ++tally.wrong > 1) return;
  PrintToStderr(fmt::format("pid {} read a wrong answer for {}", getpid(),
                            text::FormatKeyLine(request.key())));
}

// Tells cheaply whether an answer is one that was seen before: the same place, size and last value.
struct Sighting {
  const int64_t* words = nullptr;
  const int64_t* end = nullptr;
  int64_t last = 0;

  static Sighting Of(const Answer& answer) {
    const auto values = answer.offsets.empty() ? answer.words : answer.offsets;
    return {answer.words.data(), values.data() + values.size(), values.empty() ? 0 : values.back()};
  }
  bool operator==(const Sighting&) const = default;
};

void CountLookups(const Client& client, Tally& tally) {
  const LocalStats stats = client.LocalStats();
  tally.hits = stats.hits;
  tally.fallbacks = stats.fallbacks.total();
}

}  // namespace

void ReplayLookups(const Workload& workload, uint64_t repeat, const Endpoint& endpoint,
                   WorkerGroup::Worker& worker) {
  constexpr uint64_t kStepsPerReport = 1024;
  const Client client = Connect(endpoint, worker);
  std::vector<Sighting> checked(workload.keys.size());
  worker.WaitAtGate();

  Clock::time_point start = Clock::now();
  uint64_t steps = 0;
  for (uint64_t round = 0; round < repeat; ++round) {
    for (const uint32_t index : workload.order) {
      const text::Request& request = workload.keys[index];
      LookUp(client, request, [&](const auto& handle) {
        const Answer answer = AnswerOf(handle);
        const Sighting sighting = Sighting::Of(answer);
        if (sighting == checked[index]) return;
        const Clock::time_point paused = Clock::now();
        Check(request, answer, worker.tally);
        checked[index] = sighting;
        start += Clock::now() - paused;
      });
      if (++steps % kStepsPerReport == 0) worker.steps = steps;
    }
  }
  worker.tally.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  CountLookups(client, worker.tally);
}

void HoldShared(std::span<const text::Request> keys, const Endpoint& endpoint,
                WorkerGroup::Worker& worker) {
  const Client client = Connect(endpoint, worker);
  std::vector<ShapeRef> held;
  held.reserve(keys.size());
  for (const text::Request& request : keys) {
    LookUp(client, request, [&](const auto& handle) {
      Check(request, AnswerOf(handle), worker.tally);
      if constexpr (requires { handle.shape(); }) {
        held.push_back(handle.shape());  // Which holds the whole pack.
      } else {
        held.push_back(handle);
      }
    });
    ++worker.steps;
  }
  CountLookups(client, worker.tally);
  worker.WaitAtGate();
}

void HoldPrivate(std::span<const text::Request> keys, WorkerGroup::Worker& worker) {
  std::set<std::vector<int64_t>> shapes;
  std::vector<std::vector<int64_t>> tables;
  for (const text::Request& request : keys) {
    if (request.dims) {
      internal::TadPlan plan = internal::PlanTad(request.key());
      internal::FillOffsets(plan.outer, tables.emplace_back(plan.count));
      shapes.insert(std::move(plan.words));
    } else {
      shapes.insert(request.words);
    }
    ++worker.steps;
  }
  worker.WaitAtGate();
}

}  // namespace shapecache::cli
