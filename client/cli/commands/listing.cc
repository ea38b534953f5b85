#include "client/cli/commands/listing.h"

#include <algorithm>
#include <compare>
#include <functional>
#include <tuple>
#include <utility>

#include "client/cli/commands/describe.h"
#include "client/cli/io/output.h"
#include "client/cli/io/progress.h"
#include "core/shape/dtype_table.h"
#include "core/shape/layout.h"
#include "core/shape/tad_plan.h"
#include "core/text/byte_size.h"

namespace shapecache::cli {
namespace {

// Compares the paths from the root down to `level`.
std::strong_ordering ComparePaths(const Entry& a, const Entry& b, Level level) {
  const internal::Layout left = internal::Decode(a.words);
  const internal::Layout right = internal::Decode(b.words);
  auto order = left.rank() <=> right.rank();
  if (std::is_neq(order) || level == Level::kRank) return order;
  order = (left.extras & internal::kDTypeMask) <=> (right.extras & internal::kDTypeMask);
  if (std::is_neq(order) || level == Level::kDType) return order;
  order = left.order <=> right.order;
  if (std::is_neq(order) || level == Level::kOrder) return order;
  order = std::lexicographical_compare_three_way(left.extents.begin(), left.extents.end(),
                                                 right.extents.begin(), right.extents.end());
  if (std::is_neq(order) || level == Level::kExtents) return order;
  return std::tie(a.words, a.dims, a.keep_dims) <=> std::tie(b.words, b.dims, b.keep_dims);
}

std::string DescribeEntry(const Entry& entry, const Shape& shape) {
  const std::string flags = internal::FlagNames(shape.extras());
  std::string line = entry.dims ? "tad" : "shape";
  line += fmt::format(" strides={} ews={}", List(shape.strides()), shape.ews());
  if (!flags.empty()) line += " flags=" + flags;
  if (entry.dims) {
    line += fmt::format(" dims={}{} count={}", List(*entry.dims),
                        entry.keep_dims ? " keep_dims" : "", internal::PlanTad(entry.key()).count);
  }
  return line;
}

std::string Label(const Entry& entry, Level level) {
  const Shape shape(entry.shape());
  switch (level) {
    case Level::kRank:
      return fmt::format("rank {}", shape.rank());
    case Level::kDType:
      return std::string(DTypeName(shape.dtype()));
    case Level::kOrder:
      return "order " + OrderName(shape.order());
    case Level::kExtents:
      return fmt::format("{} {}", List(shape.extents()),
                         Counted(shape.length(), "element", "elements"));
    default:
      return DescribeEntry(entry, shape);
  }
}

void PrintLine(std::string_view entries, std::string_view bytes, std::string_view label) {
  Print("{:>9}  {:>10}  {}\n", entries, bytes, label);
}

Json EntryToJson(const Entry& entry) {
  const internal::Key key = entry.key();
  Json json = {{"kind", key.is_tad() ? "tad" : "shape"}, {"id", internal::IdOf(key).ToString()}};
  AddShape(json, Shape(entry.shape()));
  if (key.is_tad()) {
    const internal::TadPlan plan = internal::PlanTad(key);
    AddPack(json, {entry, plan.words, plan.count});
  }
  return json;
}

Json BranchToJson(const Shape& shape, Level level, size_t entries) {
  Json json = {{"rank", shape.rank()}};
  if (level >= Level::kDType) json["dtype"] = DTypeName(shape.dtype());
  if (level >= Level::kOrder) json["order"] = OrderName(shape.order());
  if (level >= Level::kExtents) json["shape"] = shape.extents();
  json["entries"] = entries;
  return json;
}

}  // namespace

Listing::Listing(Daemon& daemon, const DumpOptions& options) : options_(options) {
  Progress progress;
  daemon.List(options.filter, [&](std::span<Entry> page) {
    for (Entry& entry : page) {
      internal::ValidateWords(entry.words);  // They came over a network, and Decode trusts them.
      leaves_.push_back({std::move(entry)});
    }
    progress.Show(fmt::format("listing: {} entries", Grouped(leaves_.size())));
  });
  std::ranges::sort(leaves_, [](const Leaf& a, const Leaf& b) {
    return std::is_lt(ComparePaths(a, b, Level::kEntry));
  });
  Pick();
}

void Listing::PrintTree() const {
  const Branch root = BranchOver(leaves_);
  PrintLine("ENTRIES", "BYTES", "TREE");
  PrintLine(Grouped(leaves_.size()), text::FormatByteSize(root.bytes), "all");
  PrintBranches(root, Level::kRank, "");
  if (root.picked < leaves_.size()) {
    Print("\nNot shown: {}, past --max-entries.\n",
          Counted(leaves_.size() - root.picked, "entry", "entries"));
  }
}

void Listing::PrintAsJson(Json head) const {
  const Branch root = BranchOver(leaves_);
  const Level level = options_.max_depth;
  const bool whole = level == Level::kEntry;
  head["total_entries"] = leaves_.size();
  head["total_bytes"] = root.bytes;
  const std::vector<Branch> branches = Split(root, level);
  PrintJson(std::move(head), whole ? "entries" : "branches", branches.size(), [&](size_t i) {
    const std::span<const Leaf> leaves = branches[i].leaves;
    Json json = whole ? EntryToJson(leaves.front())
                      : BranchToJson(Shape(leaves.front().shape()), level, leaves.size());
    json["bytes"] = branches[i].bytes;
    return json;
  });
}

Listing::Branch Listing::BranchOver(std::span<const Leaf> leaves) {
  Branch branch{leaves};
  for (const Leaf& leaf : leaves) {
    branch.bytes += leaf.bytes;
    branch.picked += leaf.picked ? 1 : 0;
  }
  return branch;
}

void Listing::Pick() {
  std::vector<Leaf*> ranking;
  ranking.reserve(leaves_.size());
  for (Leaf& leaf : leaves_) ranking.push_back(&leaf);
  if (options_.by_size) std::ranges::stable_sort(ranking, std::greater(), &Leaf::bytes);
  ranking.resize(std::min(ranking.size(), options_.max_entries));
  for (Leaf* leaf : ranking) leaf->picked = true;
}

std::vector<Listing::Branch> Listing::Split(const Branch& parent, Level level) const {
  std::vector<Branch> branches;
  for (auto first = parent.leaves.begin(); first != parent.leaves.end();) {
    const auto end = std::find_if(first + 1, parent.leaves.end(), [&](const Leaf& leaf) {
      return std::is_neq(ComparePaths(*first, leaf, level));
    });
    const Branch branch = BranchOver({first, end});
    if (branch.picked > 0) branches.push_back(branch);
    first = end;
  }
  if (options_.by_size) std::ranges::stable_sort(branches, std::greater(), &Branch::bytes);
  return branches;
}

void Listing::PrintBranches(const Branch& parent, Level level, const std::string& indent) const {
  const std::vector<Branch> branches = Split(parent, level);
  for (const Branch& branch : branches) {
    const bool last = &branch == &branches.back();
    PrintLine(level == Level::kEntry ? "" : Grouped(branch.leaves.size()),
              text::FormatByteSize(branch.bytes),
              indent + (last ? "└─ " : "├─ ") + Label(branch.leaves.front(), level));
    if (level == options_.max_depth) continue;
    PrintBranches(branch, Level{static_cast<int>(level) + 1}, indent + (last ? "   " : "│  "));
  }
}

}  // namespace shapecache::cli
