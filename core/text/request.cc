#include "core/text/request.h"

namespace shapecache::text {

Request Request::From(const internal::Key& key) {
  Request request{.words = {key.words.begin(), key.words.end()},
                  .keep_dims = key.kind == internal::Kind::kTadKeepDims};
  if (key.is_tad()) request.dims = internal::DimsOf(key.axes);
  return request;
}

internal::Key Request::key() const& {
  return dims ? internal::TadKey(shape(), *dims, keep_dims) : internal::ShapeKey(shape());
}

}  // namespace shapecache::text
