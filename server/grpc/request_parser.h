#pragma once

#include <string_view>

#include <google/protobuf/message.h>

namespace shapecache::server {

// Parses `bytes` into `request`, or throws Error(kInvalidArgument). A batch of over 1,024 items is
// refused before it is parsed, since an item of a few bytes on the wire takes hundreds in memory.
// The caller must split such a batch.
void ParseRequest(std::string_view bytes, google::protobuf::Message& request);

}  // namespace shapecache::server
