// Carries arrays and errors between the JVM and C++.
#pragma once

#include <jni.h>

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "shapecache/arguments.h"

namespace shapecache::jni {

// Converts the C++ exception that is being handled into a pending Java exception.
void RethrowInJava(JNIEnv* env) noexcept;

// Runs `body`, and lets no C++ exception reach the JVM. After an exception it returns a default
// value, which Java ignores.
template <typename Body>
std::invoke_result_t<Body> Guard(JNIEnv* env, Body body) noexcept {
  try {
    return body();
  } catch (...) {
    RethrowInJava(env);
    return std::invoke_result_t<Body>();
  }
}

// Sends the library's warnings to the Java class shapecache.Warnings. If several class loaders have
// that class, a warning goes to the loader whose call caused it.
void ForwardWarnings(JNIEnv* env);

// These copy their argument, and may throw, so call them under Guard. A null array raises a
// NullPointerException.
std::vector<int64_t> FromJava(JNIEnv* env, jlongArray array);
std::vector<std::vector<int64_t>> FromJava(JNIEnv* env, jobjectArray long_arrays);
std::vector<jboolean> FromJava(JNIEnv* env, jbooleanArray array);
std::string FromJava(JNIEnv* env, jbyteArray utf8);
std::string FromJava(JNIEnv* env, jstring ascii);
jlongArray ToJava(JNIEnv* env, Int64s values);
jbyteArray ToJavaBytes(JNIEnv* env, const std::string& utf8);

}  // namespace shapecache::jni
