#include "client/java/src/main/cpp/bridge.h"

#include <exception>
#include <new>
#include <string_view>

#include "shapecache/client.h"
#include "shapecache/error.h"

namespace shapecache::jni {
namespace {

// Unwinds to Guard when the JVM already has an exception to report.
class JavaExceptionPending : public std::exception {};

void ThrowNew(JNIEnv* env, const char* class_name, const char* message) noexcept {
  if (jclass type = env->FindClass(class_name)) env->ThrowNew(type, message);
}

// A message goes as bytes: it may quote a path, and JNI's strings are not standard UTF-8.
jbyteArray NewMessage(JNIEnv* env, std::string_view text) noexcept {
  const auto size = static_cast<jsize>(text.size());
  jbyteArray message = env->NewByteArray(size);
  if (message == nullptr) return nullptr;
  env->SetByteArrayRegion(message, 0, size, reinterpret_cast<const jbyte*>(text.data()));
  return message;
}

// Where a step fails, its own exception is left pending.
void ThrowShapeCacheException(JNIEnv* env, const Error& error) noexcept {
  jbyteArray message = NewMessage(env, error.what());
  if (message == nullptr) return;
  jclass type = env->FindClass("shapecache/ShapeCacheException");
  if (type == nullptr) return;
  jmethodID constructor = env->GetMethodID(type, "<init>", "(I[B)V");
  if (constructor == nullptr) return;
  jobject exception = env->NewObject(type, constructor, static_cast<jint>(error.code()), message);
  if (exception != nullptr) env->Throw(static_cast<jthrowable>(exception));
}

// A logger that throws must not fail the lookup, so its exception is only printed.
void LogWarning(const char* text, void* vm) {
  JNIEnv* env = nullptr;
  if (static_cast<JavaVM*>(vm)->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_8) != JNI_OK) {
    return;
  }
  jclass type = env->FindClass("shapecache/Warnings");
  jmethodID log = type == nullptr ? nullptr : env->GetStaticMethodID(type, "log", "([B)V");
  jbyteArray message = log == nullptr ? nullptr : NewMessage(env, text);
  if (message != nullptr) env->CallStaticVoidMethod(type, log, message);
  if (env->ExceptionCheck() == JNI_TRUE) env->ExceptionDescribe();
}

jsize LengthOf(JNIEnv* env, jarray array) {
  if (array == nullptr) {
    ThrowNew(env, "java/lang/NullPointerException", "an array argument is null");
    throw JavaExceptionPending();
  }
  return env->GetArrayLength(array);
}

}  // namespace

void RethrowInJava(JNIEnv* env) noexcept {
  try {
    throw;
  } catch (const JavaExceptionPending&) {
    return;
  } catch (const Error& error) {
    ThrowShapeCacheException(env, error);
  } catch (const std::bad_alloc&) {
    ThrowNew(env, "java/lang/OutOfMemoryError", "shapecache is out of native memory");
  } catch (const std::exception& error) {
    ThrowNew(env, "java/lang/RuntimeException", error.what());
  }
}

void ForwardWarnings(JNIEnv* env) {
  JavaVM* vm = nullptr;
  if (env->GetJavaVM(&vm) == JNI_OK) SetWarningHandler(LogWarning, vm);
}

std::vector<int64_t> FromJava(JNIEnv* env, jlongArray array) {
  const jsize length = LengthOf(env, array);
  std::vector<int64_t> values(length);
  env->GetLongArrayRegion(array, 0, length, values.data());
  return values;
}

std::vector<std::vector<int64_t>> FromJava(JNIEnv* env, jobjectArray long_arrays) {
  std::vector<std::vector<int64_t>> arrays(LengthOf(env, long_arrays));
  for (jsize i = 0; i < std::ssize(arrays); ++i) {
    jobject array = env->GetObjectArrayElement(long_arrays, i);
    arrays[i] = FromJava(env, static_cast<jlongArray>(array));
    env->DeleteLocalRef(array);
  }
  return arrays;
}

std::vector<jboolean> FromJava(JNIEnv* env, jbooleanArray array) {
  const jsize length = LengthOf(env, array);
  std::vector<jboolean> values(length);
  env->GetBooleanArrayRegion(array, 0, length, values.data());
  return values;
}

std::string FromJava(JNIEnv* env, jbyteArray utf8) {
  const jsize length = LengthOf(env, utf8);
  std::string text(length, '\0');
  env->GetByteArrayRegion(utf8, 0, length, reinterpret_cast<jbyte*>(text.data()));
  return text;
}

std::string FromJava(JNIEnv* env, jstring ascii) {
  std::string text(env->GetStringUTFLength(ascii), '\0');
  env->GetStringUTFRegion(ascii, 0, env->GetStringLength(ascii), text.data());
  return text;
}

jlongArray ToJava(JNIEnv* env, Int64s values) {
  const auto length = static_cast<jsize>(values.size());
  jlongArray array = env->NewLongArray(length);
  if (array == nullptr) throw JavaExceptionPending();
  env->SetLongArrayRegion(array, 0, length, values.data());
  return array;
}

jbyteArray ToJavaBytes(JNIEnv* env, const std::string& utf8) {
  jbyteArray array = NewMessage(env, utf8);
  if (array == nullptr) throw JavaExceptionPending();
  return array;
}

}  // namespace shapecache::jni
