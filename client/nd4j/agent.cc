// The JVM's way into the agent. As ND4J's classes load, it turns their operation methods into
// wrappers. All else waits for the first operation, so a JVM without ND4J opens and maps nothing.
#include <dlfcn.h>
#include <jvmti.h>

#include <atomic>
#include <cstring>
#include <exception>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "client/lib/warn.h"
#include "client/nd4j/class_rewriter.h"
#include "client/nd4j/hooks.h"
#include "client/nd4j/libnd4j.h"
#include "client/nd4j/operation_methods.h"
#include "client/nd4j/wrappers.h"

namespace shapecache::nd4j {
namespace {

constexpr std::string_view kCudaExecutioner =
    "org/nd4j/linalg/jcublas/ops/executioner/CudaExecutioner";

constinit std::atomic<bool> started = false;

void Check(jvmtiError error) {
  if (error != JVMTI_ERROR_NONE) {
    throw std::runtime_error("the JVM answered with JVMTI error " + std::to_string(error));
  }
}

// Receives memory that a JVMTI function allocates, and gives it back.
template <typename T>
class JvmtiResult {
 public:
  explicit JvmtiResult(jvmtiEnv* jvmti) : jvmti_(jvmti) {}
  JvmtiResult(const JvmtiResult&) = delete;
  JvmtiResult& operator=(const JvmtiResult&) = delete;
  ~JvmtiResult() { jvmti_->Deallocate(reinterpret_cast<unsigned char*>(data_)); }

  T** out() { return &data_; }
  [[nodiscard]] T* get() const { return data_; }

 private:
  jvmtiEnv* jvmti_;
  T* data_ = nullptr;
};

std::vector<OperationMethod> OperationsOf(std::string_view class_name) {
  std::vector<OperationMethod> methods;
  for (const OperationMethod& method : kOperationMethods) {
    if (class_name == method.owner) methods.push_back(method);
  }
  return methods;
}

void JNICALL OnClassFile(jvmtiEnv* jvmti, JNIEnv* /*env*/, jclass /*redefined*/, jobject /*loader*/,
                         const char* given_name, jobject /*domain*/, jint size,
                         const unsigned char* data, jint* new_size, unsigned char** new_data) {
  const std::string_view file(reinterpret_cast<const char*>(data), static_cast<size_t>(size));
  std::string_view name;
  try {
    // A class loader need not say which class it defines.
    name = given_name != nullptr ? given_name : ClassNameOf(file);
    if (name == kCudaExecutioner) return GiveUp("ND4J uses its CUDA backend");
    const std::vector<OperationMethod> methods = OperationsOf(name);
    if (methods.empty()) return;

    const std::string rewritten = MakeNative(file, methods);
    Check(jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE, nullptr));
    Check(jvmti->Allocate(std::ssize(rewritten), new_data));
    std::memcpy(*new_data, rewritten.data(), rewritten.size());
    *new_size = static_cast<jint>(rewritten.size());
  } catch (const std::exception& error) {
    GiveUp("the agent cannot use the class " + std::string(name) + ": " + error.what());
  }
}

// Binds the wrapper of each method whose moved code is in the class. JNI's own GetMethodID would
// initialise the class, which is not the agent's to do.
void BindWrappers(jvmtiEnv* jvmti, JNIEnv* env, jclass owner, std::string_view owner_name) {
  jint count = 0;
  JvmtiResult<jmethodID> ids(jvmti);
  Check(jvmti->GetClassMethods(owner, &count, ids.out()));
  for (jmethodID id : std::span(ids.get(), count)) {
    JvmtiResult<char> name(jvmti);
    JvmtiResult<char> descriptor(jvmti);
    Check(jvmti->GetMethodName(id, name.out(), descriptor.out(), nullptr));
    if (!std::string_view(name.get()).ends_with(kBodySuffix)) continue;
    for (size_t index = 0; index < kOperationMethods.size(); ++index) {
      const OperationMethod& method = kOperationMethods[index];
      const bool is_body = owner_name == method.owner &&
                           name.get() == method.name + std::string(kBodySuffix) &&
                           std::string_view(descriptor.get()) == method.descriptor;
      if (is_body && !BindWrapper(env, owner, index, id)) {
        env->ExceptionClear();
        throw std::runtime_error(std::string("the JVM will not bind ") + method.name);
      }
    }
  }
}

void JNICALL OnClassPrepare(jvmtiEnv* jvmti, JNIEnv* env, jthread /*thread*/, jclass owner) try {
  JvmtiResult<char> signature(jvmti);
  // This fails once the JVM is shutting down.
  if (jvmti->GetClassSignature(owner, signature.out(), nullptr) != JVMTI_ERROR_NONE) return;
  std::string_view name = signature.get();
  name = name.substr(1, name.size() - 2);  // It is "Lname;".
  if (!OperationsOf(name).empty()) BindWrappers(jvmti, env, owner, name);
} catch (const std::exception& error) {
  GiveUp(error.what());
}

void Start(JavaVM* vm, const char* options) try {
  if (options != nullptr && *options != '\0') {
    internal::Warn(std::string("the ND4J agent takes no options, and ignores \"") + options +
                   "\": set SHAPECACHE_ variables instead");
  }
  if (started.exchange(true)) return;  // It is named twice, as by a flag and JAVA_TOOL_OPTIONS.
  jvmtiEnv* jvmti = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2) != JNI_OK) {
    throw std::runtime_error("this JVM has no JVMTI");
  }
  const jvmtiEventCallbacks callbacks{.ClassFileLoadHook = OnClassFile,
                                      .ClassPrepare = OnClassPrepare};
  Check(jvmti->SetEventCallbacks(&callbacks, sizeof callbacks));
  Check(jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, nullptr));
} catch (const std::exception& error) {
  GiveUp(error.what());
}

void WarnUnlessStarted() {
  if (!started) GiveUp("the JVM did not load the agent at its start");
}

// LD_PRELOAD calls none of the entry points below, so that mistake shows only at the end.
[[gnu::destructor]] void WarnIfOnlyPreloaded() {
  if (!started && dlopen(kLibraryName, RTLD_LAZY | RTLD_NOLOAD) != nullptr) WarnUnlessStarted();
}

}  // namespace
}  // namespace shapecache::nd4j

// Each returns success whatever happens, since a failure would stop the JVM or the caller.

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* /*reserved*/) {
  shapecache::nd4j::Start(vm, options);
  return JNI_OK;
}

// A loaded class cannot be given more methods, so attaching to a running JVM is too late.
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* /*vm*/, char* /*options*/, void* /*reserved*/) {
  shapecache::nd4j::WarnUnlessStarted();
  return JNI_OK;
}

// For System.load.
JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM* /*vm*/, void* /*reserved*/) {
  shapecache::nd4j::WarnUnlessStarted();
  return JNI_VERSION_1_8;
}
