// The C API's calls on a client.
#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <span>
#include <sstream>
#include <system_error>

#include "client/c/boundary.h"
#include "client/c/opaque.h"
#include "core/shape/batch.h"
#include "core/shape/refuse.h"
#include "core/stats/fields.h"

namespace {

using shapecache::Client;
using shapecache::ClientOptions;
using shapecache::Error;
using shapecache::ErrorCode;
using shapecache::ReshapedRef;
using shapecache::TadRequest;
using shapecache::internal::ConvertBatch;
using shapecache::internal::ForEachNumber;
using shapecache::internal::c::CheckStructSize;
using shapecache::internal::c::FromC;
using shapecache::internal::c::Guard;
using shapecache::internal::c::LendToC;
using shapecache::internal::c::ListOf;
using shapecache::internal::c::MoveAllToC;
using shapecache::internal::c::MoveToC;
using shapecache::internal::c::OrderOf;
using shapecache::internal::c::Required;
using shapecache::internal::c::WordsOf;

// The sizes of the structs' first release. A field added later may be read or written only if the
// caller's `size` covers it.
constexpr size_t kFirstOptionsSize = offsetof(shapecache_options, strict) + sizeof(uint32_t);
constexpr size_t kFirstStatsSize = offsetof(shapecache_stats, clients) + sizeof(uint64_t);
constexpr size_t kFirstLocalStatsSize =
    offsetof(shapecache_local_stats, async_copies) + sizeof(uint64_t);
static_assert(sizeof(shapecache_stats) == kFirstStatsSize);
static_assert(sizeof(shapecache_local_stats) == kFirstLocalStatsSize);

ClientOptions OptionsOf(const shapecache_options& callers) {
  CheckStructSize(callers.size, kFirstOptionsSize, "options");
  // An older caller's struct is shorter than ours, and a newer one's is longer.
  shapecache_options given{};
  const size_t known = std::min(callers.size, sizeof given);
  std::memcpy(&given, &callers, known);
  const auto unknown =
      std::span(reinterpret_cast<const char*>(&callers), callers.size).subspan(known);
  if (std::ranges::any_of(unknown, [](char byte) { return byte != 0; })) {
    throw Error(ErrorCode::kIncompatible,
                "options sets a field that libshapecache " SHAPECACHE_VERSION
                " does not know: upgrade the library, or leave the field zero");
  }
  ClientOptions options{.strict = given.strict != 0, .async_misses = given.async_misses != 0};
  if (given.name != nullptr) options.name = given.name;
  if (given.runtime_dir != nullptr) options.runtime_dir = given.runtime_dir;
  if (given.deadline_ms != 0) options.deadline = std::chrono::milliseconds(given.deadline_ms);
  return options;
}

// A C struct of statistics is its `size`, and then each number as a uint64_t.
template <typename CStruct, typename Struct>
CStruct ToC(const Struct& stats) {
  constexpr size_t kWords = [] {
    const Struct any;
    size_t count = 1;
    ForEachNumber(any, [&](auto /*number*/) { ++count; });
    return count;
  }();
  std::array<uint64_t, kWords> words = {sizeof(CStruct)};
  size_t next = 1;
  ForEachNumber(stats, [&](uint64_t number) { words[next++] = number; });
  return std::bit_cast<CStruct>(words);
}

template <typename Request>
std::span<const Request> RequestsOf(const Request* requests, size_t count) {
  if (count != 0) Required(requests, "requests");
  return {requests, count};
}

const Client& ClientOf(const shapecache_client* client) {
  return Required(FromC(client), "client");
}

}  // namespace

// Each function checks its outputs first, so that no handle is made that it cannot hand over.

shapecache_code shapecache_connect(const shapecache_options* options, shapecache_client** client,
                                   shapecache_error* error) {
  return Guard(error, [&] {
    auto& out = Required(client, "client");
    out = MoveToC(Client::Connect(options == nullptr ? ClientOptions() : OptionsOf(*options)));
  });
}

void shapecache_disconnect(shapecache_client* client) { delete FromC(client); }

void shapecache_set_warning_handler(shapecache::WarningHandler handler, void* context) {
  shapecache::SetWarningHandler(handler, context);
}

shapecache_code shapecache_get_or_create(const shapecache_client* client, const int64_t* words,
                                         size_t length, shapecache_shape** shape,
                                         shapecache_error* error) {
  return Guard(error, [&] {
    auto& out = Required(shape, "shape");
    out = MoveToC(ClientOf(client).GetOrCreate(WordsOf(words, length)));
  });
}

shapecache_code shapecache_get_or_create_tad(const shapecache_client* client, const int64_t* words,
                                             size_t length, const int64_t* dims, size_t dim_count,
                                             bool keep_dims, shapecache_tad** tad,
                                             shapecache_error* error) {
  return Guard(error, [&] {
    auto& out = Required(tad, "tad");
    out = MoveToC(ClientOf(client).GetOrCreateTad(WordsOf(words, length),
                                                  ListOf(dims, dim_count, "dims"), keep_dims));
  });
}

shapecache_code shapecache_get_or_create_batch(const shapecache_client* client,
                                               const shapecache_request* requests, size_t count,
                                               shapecache_shape** shapes, shapecache_error* error) {
  return Guard(error, [&] {
    if (count != 0) Required(shapes, "shapes");
    const auto keys = ConvertBatch(
        RequestsOf(requests, count),
        [](const shapecache_request& request) { return WordsOf(request.words, request.length); });
    MoveAllToC(ClientOf(client).GetOrCreateBatch(keys), shapes);
  });
}

shapecache_code shapecache_get_or_create_tad_batch(const shapecache_client* client,
                                                   const shapecache_tad_request* requests,
                                                   size_t count, shapecache_tad** tads,
                                                   shapecache_error* error) {
  return Guard(error, [&] {
    if (count != 0) Required(tads, "tads");
    const auto keys =
        ConvertBatch(RequestsOf(requests, count), [](const shapecache_tad_request& request) {
          return TadRequest{WordsOf(request.words, request.length),
                            ListOf(request.dims, request.dim_count, "dims"), request.keep_dims};
        });
    MoveAllToC(ClientOf(client).GetOrCreateTadBatch(keys), tads);
  });
}

shapecache_code shapecache_reshape(const shapecache_client* client, const int64_t* words,
                                   size_t length, const int64_t* extents, size_t rank, char order,
                                   shapecache_shape** shape, bool* needs_copy,
                                   shapecache_error* error) {
  return Guard(error, [&] {
    auto& shape_out = Required(shape, "shape");
    auto& needs_copy_out = Required(needs_copy, "needs_copy");
    ReshapedRef reshaped = ClientOf(client).Reshape(
        WordsOf(words, length), ListOf(extents, rank, "extents"), OrderOf(order));
    shape_out = MoveToC(std::move(reshaped.shape));
    needs_copy_out = reshaped.needs_copy;
  });
}

shapecache_code shapecache_pin(const shapecache_client* client, const int64_t* words, size_t length,
                               const shapecache_shape** shape, shapecache_error* error) {
  return Guard(error, [&] {
    auto& out = Required(shape, "shape");
    out = LendToC(ClientOf(client).Pin(WordsOf(words, length)));
  });
}

shapecache_code shapecache_pin_tad(const shapecache_client* client, const int64_t* words,
                                   size_t length, const int64_t* dims, size_t dim_count,
                                   bool keep_dims, const shapecache_tad** tad,
                                   shapecache_error* error) {
  return Guard(error, [&] {
    auto& out = Required(tad, "tad");
    out = LendToC(ClientOf(client).PinTad(WordsOf(words, length), ListOf(dims, dim_count, "dims"),
                                          keep_dims));
  });
}

shapecache_code shapecache_exists(const shapecache_client* client, const int64_t* words,
                                  size_t length, bool* exists, shapecache_error* error) {
  return Guard(error, [&] {
    auto& out = Required(exists, "exists");
    out = ClientOf(client).Exists(WordsOf(words, length));
  });
}

shapecache_code shapecache_exists_tad(const shapecache_client* client, const int64_t* words,
                                      size_t length, const int64_t* dims, size_t dim_count,
                                      bool keep_dims, bool* exists, shapecache_error* error) {
  return Guard(error, [&] {
    auto& out = Required(exists, "exists");
    out =
        ClientOf(client).Exists(WordsOf(words, length), ListOf(dims, dim_count, "dims"), keep_dims);
  });
}

shapecache_code shapecache_get_stats(const shapecache_client* client, shapecache_stats* stats,
                                     shapecache_error* error) {
  return Guard(error, [&] {
    auto& out = Required(stats, "stats");
    CheckStructSize(out.size, kFirstStatsSize, "stats");
    out = ToC<shapecache_stats>(ClientOf(client).Stats());
  });
}

shapecache_code shapecache_get_local_stats(const shapecache_client* client,
                                           shapecache_local_stats* stats, shapecache_error* error) {
  return Guard(error, [&] {
    auto& out = Required(stats, "stats");
    CheckStructSize(out.size, kFirstLocalStatsSize, "stats");
    out = ToC<shapecache_local_stats>(ClientOf(client).LocalStats());
  });
}

shapecache_code shapecache_print_handles(const shapecache_client* client, FILE* out,
                                         shapecache_error* error) {
  return Guard(error, [&] {
    if (out == nullptr) shapecache::internal::c::ThrowNull("out");
    std::ostringstream report;
    ClientOf(client).PrintHandles(report);
    if (std::fputs(report.str().c_str(), out) == EOF || std::fflush(out) == EOF) {
      shapecache::internal::Refuse("cannot write to out: ", std::generic_category().message(errno));
    }
  });
}
