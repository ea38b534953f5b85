#include "shapecache/handles.h"

#include <algorithm>
#include <ostream>

#include "client/lib/hold.h"
#include "core/shape/refuse.h"
#include "core/shape/tad_plan.h"
#include "shapecache/shape.h"

namespace shapecache {
namespace {

using internal::Key;
using internal::Words;

std::strong_ordering Compare(Words a, Words b) noexcept {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
}

std::vector<int64_t> ListOuterAxes(const internal::Record* pack,
                                   int64_t internal::OuterAxis::*field) {
  std::vector<int64_t> values;
  if (pack == nullptr) return values;
  for (const internal::OuterAxis& axis : internal::PlanTad(pack->key()).outer) {
    values.push_back(axis.*field);
  }
  return values;
}

}  // namespace

ShapeRef::ShapeRef(const ShapeRef& other) noexcept : words_(other.words_), hold_(other.hold_) {
  // Relaxed, as for shared_ptr: `other` keeps the hold meanwhile.
  if (hold_ != nullptr) hold_->copies.fetch_add(1, std::memory_order_relaxed);
}

Id ShapeRef::id() const { return *this ? internal::IdOf({.words = words_}) : Id(); }

bool ShapeRef::is_shared() const noexcept { return *this && hold_->cell != nullptr; }

bool ShapeRef::operator==(const ShapeRef& other) const noexcept { return (*this <=> other) == 0; }

std::strong_ordering ShapeRef::operator<=>(const ShapeRef& other) const noexcept {
  return Compare(words_, other.words_);
}

std::span<const int64_t> TadRef::offsets() const& noexcept {
  return *this ? pack_->offsets() : Words();
}

std::span<const int64_t> TadRef::dims() const& noexcept { return *this ? pack_->dims() : Words(); }

std::span<const int64_t> TadRef::input_words() const& noexcept {
  return *this ? pack_->words() : Words();
}

std::vector<int64_t> TadRef::outer_extents() const {
  return ListOuterAxes(*this ? pack_ : nullptr, &internal::OuterAxis::extent);
}

std::vector<int64_t> TadRef::outer_strides() const {
  return ListOuterAxes(*this ? pack_ : nullptr, &internal::OuterAxis::stride);
}

int64_t TadRef::count() const noexcept { return std::ssize(offsets()); }

bool TadRef::keep_dims() const noexcept {
  return *this && pack_->kind == internal::Kind::kTadKeepDims;
}

Id TadRef::id() const { return *this ? internal::IdOf(pack_->key()) : Id(); }

bool TadRef::operator==(const TadRef& other) const noexcept { return (*this <=> other) == 0; }

std::strong_ordering TadRef::operator<=>(const TadRef& other) const noexcept {
  const Key a = *this ? pack_->key() : Key();
  const Key b = other ? other.pack_->key() : Key();
  if (const auto order = Compare(a.words, b.words); order != 0) return order;
  if (const auto order = Compare(dims(), other.dims()); order != 0) return order;
  return a.kind <=> b.kind;
}

std::ostream& operator<<(std::ostream& out, const ShapeRef& shape) {
  return shape ? out << Shape(shape) : out << "(no shape)";
}

std::ostream& operator<<(std::ostream& out, const TadRef& pack) {
  if (!pack) return out << "(no pack)";
  return out << internal::Concat(pack.count(), " TADs along ", internal::List{pack.dims()},
                                 ", each ", pack.shape());
}

}  // namespace shapecache
