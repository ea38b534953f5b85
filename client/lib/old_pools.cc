#include "client/lib/old_pools.h"

#include <exception>
#include <vector>

namespace shapecache::internal {
namespace {

// Each release is a reason to look at a pool again. If its leases have more cells than this,
// looking may take only a small share of the time.
constexpr size_t kFewCells = 256;
constexpr int kPauseFactor = 100;

bool Shrink(PoolMapping& pool, const Attachments& attachments) SC_REQUIRES(process_mutex) {
  std::vector<Attachment*> users;
  size_t cells = 0;
  for (const std::shared_ptr<Attachment>& attachment : attachments) {
    if (attachment->pool().get() != &pool) continue;
    if (!attachment->reader().retired()) return false;
    users.push_back(attachment.get());
    cells += attachment->lease().holds().size();
  }

  const Clock::time_point start = Clock::now();
  std::vector<Offset> records;
  bool settled = true;
  for (Attachment* user : users) settled = settled && user->lease().ListRecords(records);
  const bool shrunk = settled && pool.ShrinkTo(records);
  if (shrunk) {
    for (Attachment* user : users) user->EndLease();
  }
  if (cells > kFewCells) pool.PutOffShrinking(start + kPauseFactor * (Clock::now() - start));
  return shrunk;
}

}  // namespace

bool ShrinkOldPools(const Attachments& attachments) noexcept {
  bool any = false;
  for (const std::shared_ptr<Attachment>& attachment : attachments) {
    try {
      if (attachment->pool()->shrink_due() && Shrink(*attachment->pool(), attachments)) any = true;
    } catch (const std::exception&) {
      // There is no room for a copy. The arena stays, which costs only memory.
    }
  }
  return any;
}

}  // namespace shapecache::internal
