#pragma once

#include <span>
#include <string>
#include <string_view>

#include "client/nd4j/operation_methods.h"

namespace shapecache::nd4j {

// Returns the name of the class in a class file, such as "java/lang/String". The result points into
// `class_file`, and is empty if that cannot be parsed.
std::string_view ClassNameOf(std::string_view class_file);

// Returns the class file with each of `methods` declared native, and its code moved to a private
// method whose name ends in kBodySuffix. No bytecode changes. A method that has been moved already
// stays as it is.
//
// Throws std::runtime_error if the file cannot be read, or lacks one of the methods.
std::string MakeNative(std::string_view class_file, std::span<const OperationMethod> methods);

}  // namespace shapecache::nd4j
