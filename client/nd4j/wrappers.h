// The native side of the operation methods. Each makes an Operation, and calls the method's moved
// code back through JNI.
//
// An operation is thus one native frame. It ends however the Java code does, also by an exception,
// and a virtual thread cannot change its carrier thread in the middle of it.
#pragma once

#include <jni.h>

#include <cstddef>

namespace shapecache::nd4j {

// Binds kOperationMethods[index], which MakeNative has left native in `owner`, and whose code is
// now the method `body`. Call it for each class loader's copy of the class, before that is used.
// Returns false, with a Java exception pending, if the JVM refuses. Thread-safe.
bool BindWrapper(JNIEnv* env, jclass owner, size_t index, jmethodID body) noexcept;

}  // namespace shapecache::nd4j
