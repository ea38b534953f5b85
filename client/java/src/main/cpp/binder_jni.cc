// Lets every class loader bind its native methods to this one copy of the library. The Java classes
// NativeLibrary and BinderClass explain why.
#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "client/java/src/main/cpp/bridge.h"
#include "shapecache_NativeLibrary.h"

namespace {

using shapecache::jni::FromJava;
using shapecache::jni::Guard;

// Returns a function that this library exports. Its file may have been deleted: the dynamic linker
// finds a loaded library by name.
void* FindOwnFunction(const std::string& symbol) {
  static void* const library = [] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&FindOwnFunction), &self);
    return dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  }();
  void* const function = library == nullptr ? nullptr : dlsym(library, symbol.c_str());
  if (function == nullptr) throw std::runtime_error("the library has no function " + symbol);
  return function;
}

// If it fails, it leaves a Java exception pending.
void Register(JNIEnv* env, jclass type, std::string name, std::string signature, void* function) {
  const JNINativeMethod method{name.data(), signature.data(), function};
  env->RegisterNatives(type, &method, 1);
}

// The binder class's one method.
void Bind(JNIEnv* env, jclass /*binder*/, jclass type, jstring name, jstring signature,
          jstring symbol) {
  Guard(env, [&] {
    Register(env, type, FromJava(env, name), FromJava(env, signature),
             FindOwnFunction(FromJava(env, symbol)));
  });
}

}  // namespace

void Java_shapecache_NativeLibrary_defineBinder(JNIEnv* env, jclass, jbyteArray class_file) {
  Guard(env, [&] {
    const std::string bytes = FromJava(env, class_file);
    jclass binder = env->DefineClass(/*name=*/nullptr, /*loader=*/nullptr,
                                     reinterpret_cast<const jbyte*>(bytes.data()),
                                     static_cast<jsize>(bytes.size()));
    if (binder == nullptr) return;
    Register(env, binder, "bind",
             "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;)V",
             reinterpret_cast<void*>(&Bind));
  });
}
