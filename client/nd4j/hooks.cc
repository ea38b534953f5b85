#include "client/nd4j/hooks.h"

#include <atomic>
#include <exception>
#include <optional>

#include "client/lib/warn.h"
#include "client/nd4j/import_slot.h"
#include "client/nd4j/operation.h"
#include "core/os/environment.h"

namespace shapecache::nd4j {
namespace {

struct Hooks {
  explicit Hooks(const Libnd4j& library)
      : tad_slot(library.handle(), kTadForDimensionsSymbol),
        parallel_slot(library.handle(), kParallelSymbol),
        source{library, Client::Connect()} {
    if (internal::EnvironmentSwitch("SHAPECACHE_ND4J_KEEP_PACKS")) kept_packs.emplace();
  }

  const ImportSlot tad_slot;
  const ImportSlot parallel_slot;
  const PackSource source;
  std::optional<LockedPackSet> kept_packs;  // Takes the place of every operation's own.
};

// Set before any slot is redirected. Never destroyed: threads still run while the process exits.
constinit Hooks* hooks = nullptr;
constinit std::atomic<bool> given_up = false;

// Null if libnd4j must answer.
const PackParts* TryPool(const int64_t* words, const int* dims, int dim_count,
                         bool keep_dims) noexcept try {
  Operation* operation = Operation::Current();
  if (operation == nullptr || dim_count < 0) return nullptr;
  const std::optional<TadRequest> request =
      ReadRequest(words, {dims, static_cast<size_t>(dim_count)}, keep_dims);
  if (!request) return nullptr;
  return hooks->kept_packs ? &hooks->kept_packs->GetOrCreate(*request, hooks->source)
                           : &operation->GetOrCreate(*request, hooks->source);
} catch (const std::exception&) {
  return nullptr;  // What the pool refuses is still libnd4j's to accept or refuse.
}

TadPack PooledTadForDimensions(void* helper, const int64_t* words, const int* dims, int dim_count,
                               bool keep_dims) {
  if (const PackParts* parts = TryPool(words, dims, dim_count, keep_dims)) {
    return {hooks->source.library, *parts};
  }
  const auto original = reinterpret_cast<TadForDimensions*>(hooks->tad_slot.original());
  return original(helper, words, dims, dim_count, keep_dims);
}

void ParallelInOperation(void (*body)(void*), void* data, unsigned threads, unsigned flags) {
  const auto original = reinterpret_cast<Parallel*>(hooks->parallel_slot.original());
  struct Region {
    void (*body)(void*);
    void* data;
    Operation* operation;
  } region{body, data, Operation::Current()};
  if (region.operation == nullptr) return original(body, data, threads, flags);

  const auto join_and_run = [](void* shared) {
    const Region& joined = *static_cast<const Region*>(shared);
    const Operation::Membership membership(*joined.operation);
    joined.body(joined.data);
  };
  original(join_and_run, &region, threads, flags);
}

bool MakeHooks() noexcept try {
  hooks = new Hooks(Libnd4j());
  return true;
} catch (const std::exception& error) {
  GiveUp(std::string("the agent cannot use ") + kLibraryName + ": " + error.what());
  return false;
}

}  // namespace

bool InstallHooks() noexcept {
  if (given_up.load(std::memory_order_relaxed)) return false;
  static const bool made = MakeHooks();
  if (!made) return false;
  hooks->tad_slot.RedirectTo(reinterpret_cast<void*>(PooledTadForDimensions));
  hooks->parallel_slot.RedirectTo(reinterpret_cast<void*>(ParallelInOperation));
  return true;
}

void GiveUp(const std::string& cause) noexcept {
  if (given_up.exchange(true)) return;
  internal::Warn("the ND4J agent has no effect, and ND4J keeps its own TAD cache: " + cause +
                 ". It needs -agentpath and the CPU backend of ND4J 1.0.0-M1.1, M2 or M2.1");
}

}  // namespace shapecache::nd4j
