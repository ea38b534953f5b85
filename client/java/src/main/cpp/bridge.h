// Carries arrays and errors between the JVM and C++.
#pragma once

#include <jni.h>

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "shapecache/arguments.h"

namespace shapecache::jni {

// Makes the C++ exception that is being handled a pending Java exception.
void RethrowInJava(JNIEnv* env) noexcept;

// Runs `body`, letting no C++ exception reach the JVM. Java ignores the result after an error.
template <typename Body>
std::invoke_result_t<Body> Guard(JNIEnv* env, Body body) noexcept {
  try {
    return body();
  } catch (...) {
    RethrowInJava(env);
    return std::invoke_result_t<Body>();
  }
}

// Sends the library's warnings to the class Warnings of whichever class loader makes the call that
// has one.
void ForwardWarnings(JNIEnv* env);

// These copy, and may throw: call them under Guard. A null array is a NullPointerException.
std::vector<int64_t> FromJava(JNIEnv* env, jlongArray array);
std::vector<std::vector<int64_t>> FromJava(JNIEnv* env, jobjectArray long_arrays);
std::vector<jboolean> FromJava(JNIEnv* env, jbooleanArray array);
std::string FromJava(JNIEnv* env, jbyteArray utf8);
std::string FromJava(JNIEnv* env, jstring ascii);
jlongArray ToJava(JNIEnv* env, Int64s values);
jbyteArray ToJavaBytes(JNIEnv* env, const std::string& utf8);

}  // namespace shapecache::jni
