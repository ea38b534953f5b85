// Copies statistics to and from the gRPC messages whose fields have the same names.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include "core/stats/fields.h"

namespace shapecache::internal {

template <typename Struct>
void CopyToMessage(const Struct& stats, google::protobuf::Message& message) {
  ForEachField(stats, [&]<typename Value>(std::string_view name, const Value& value) {
    const auto* field = message.GetDescriptor()->FindFieldByName(std::string(name));
    if constexpr (std::is_arithmetic_v<Value>) {
      message.GetReflection()->SetUInt64(&message, field, value);
    } else {
      CopyToMessage(value, *message.GetReflection()->MutableMessage(&message, field));
    }
  });
}

template <typename Struct>
Struct FromMessage(const google::protobuf::Message& message) {
  Struct stats;
  ForEachField(stats, [&]<typename Value>(std::string_view name, Value& value) {
    const auto* field = message.GetDescriptor()->FindFieldByName(std::string(name));
    if constexpr (std::is_arithmetic_v<Value>) {
      value = message.GetReflection()->GetUInt64(message, field);
    } else {
      value = FromMessage<Value>(message.GetReflection()->GetMessage(message, field));
    }
  });
  return stats;
}

}  // namespace shapecache::internal
