#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "client/cli/commands/commands.h"
#include "client/cli/io/json.h"
#include "client/cli/rpc/daemon.h"

namespace shapecache::cli {

// The pool's entries as a tree: rank, dtype, order, extents, entry.
//
// `max_entries` picks the first entries or, by size, the largest. Only branches that lead to one
// are shown, but their totals count all that is under them.
class Listing {
 public:
  // Fetches every entry that passes the filter.
  Listing(Daemon& daemon, const DumpOptions& options);

  void PrintTree() const;
  // Prints the fields of `head`, the totals, and "entries" or, for a tree cut short by `max_depth`,
  // its last "branches".
  void PrintAsJson(Json head) const;

 private:
  struct Leaf : Entry {
    bool picked = false;
  };
  struct Branch {
    std::span<const Leaf> leaves;
    uint64_t bytes = 0;
    size_t picked = 0;
  };

  static Branch Over(std::span<const Leaf> leaves);
  void Pick();
  // The branches at `level` under `parent` that are to be shown, in order.
  [[nodiscard]] std::vector<Branch> Split(const Branch& parent, Level level) const;
  void PrintBranches(const Branch& parent, Level level, const std::string& indent) const;

  DumpOptions options_;
  std::vector<Leaf> leaves_;  // In the order of their paths.
};

}  // namespace shapecache::cli
