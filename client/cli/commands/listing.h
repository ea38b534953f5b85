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

// Prints the pool's entries as a tree, whose levels are rank, dtype, order, extents and entry.
//
// DumpOptions::max_entries picks the first entries or, with `by_size`, the largest. Only branches
// that lead to a picked entry are shown, but their totals count all the entries under them.
class Listing {
 public:
  // Fetches every entry that passes the filter.
  Listing(Daemon& daemon, const DumpOptions& options);

  void PrintTree() const;
  // Prints one object with the fields of `head`, the totals, and the list "entries". If `max_depth`
  // cuts the tree short, the list is "branches" instead, and has the branches at that depth.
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

  static Branch BranchOver(std::span<const Leaf> leaves);
  void Pick();
  // Returns the branches at `level` under `parent` that are to be shown, in the order of printing.
  [[nodiscard]] std::vector<Branch> Split(const Branch& parent, Level level) const;
  void PrintBranches(const Branch& parent, Level level, const std::string& indent) const;

  DumpOptions options_;
  std::vector<Leaf> leaves_;  // Sorted by their paths in the tree.
};

}  // namespace shapecache::cli
