#include "client/nd4j/wrappers.h"

#include <array>
#include <atomic>
#include <cstdarg>
#include <string>
#include <string_view>
#include <utility>

#include "client/nd4j/hooks.h"
#include "client/nd4j/operation.h"
#include "client/nd4j/operation_methods.h"

namespace shapecache::nd4j {
namespace {

// Where a wrapper finds its method's code. Nearly every JVM has one copy of ND4J's classes, and the
// method's id is then known. With more, each call must look it up in its own copy.
struct Body {
  std::atomic<int> copies;
  std::atomic<jmethodID> first;
};
constinit std::array<Body, kOperationMethods.size()> bodies{};

// Null, with a Java exception pending, if it fails.
jmethodID FindBody(JNIEnv* env, size_t index) {
  if (bodies[index].copies == 1) return bodies[index].first;
  const OperationMethod& method = kOperationMethods[index];
  jclass owner = env->FindClass(method.owner);  // Asks the loader of the running native method.
  const std::string name = method.name + std::string(kBodySuffix);
  return owner == nullptr ? nullptr : env->GetMethodID(owner, name.c_str(), method.descriptor);
}

jobject CallBody(JNIEnv* env, jobject self, size_t index, va_list arguments) {
  jmethodID body = FindBody(env, index);
  if (body == nullptr) return nullptr;
  if (!std::string_view(kOperationMethods[index].descriptor).ends_with('V')) {
    return env->CallObjectMethodV(self, body, arguments);
  }
  env->CallVoidMethodV(self, body, arguments);
  return nullptr;
}

jobject RunOperation(JNIEnv* env, jobject self, size_t index, va_list arguments) {
  if (!InstallHooks()) return CallBody(env, self, index, arguments);
  Operation operation;
  return CallBody(env, self, index, arguments);
}

// The JVM calls this with the method's own parameters. On Linux, x86-64 and arm64 both pass
// integers and pointers to a variadic function exactly as they pass them to any other.
template <size_t kIndex>
jobject JNICALL Wrapper(JNIEnv* env, jobject self, ...) {
  va_list arguments;
  va_start(arguments, self);
  jobject result = RunOperation(env, self, kIndex, arguments);
  va_end(arguments);
  return result;
}

constexpr auto kWrappers = []<size_t... kIndices>(std::index_sequence<kIndices...>) {
  return std::array{Wrapper<kIndices>...};
}(std::make_index_sequence<kOperationMethods.size()>());

}  // namespace

bool BindWrapper(JNIEnv* env, jclass owner, size_t index, jmethodID body) noexcept {
  if (++bodies[index].copies == 1) bodies[index].first = body;
  const OperationMethod& method = kOperationMethods[index];
  const JNINativeMethod native{const_cast<char*>(method.name), const_cast<char*>(method.descriptor),
                               reinterpret_cast<void*>(kWrappers[index])};
  return env->RegisterNatives(owner, &native, 1) == JNI_OK;
}

}  // namespace shapecache::nd4j
