#pragma once

#include <string_view>

#include <google/protobuf/message.h>

namespace shapecache::server {

// Fills `request` from its bytes, or throws Error(kInvalidArgument). A batch of too many items is
// refused unparsed, since an item of a few bytes takes some hundred in memory.
void ParseRequest(std::string_view bytes, google::protobuf::Message& request);

}  // namespace shapecache::server
