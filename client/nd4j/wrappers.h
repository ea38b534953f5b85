// The native methods that replace the Java methods in operation_methods.h. Each constructs an
// Operation, and then calls the method's original code through JNI.
//
// An operation is thus one native frame. So it ends however the Java code ends, even by an
// exception, and a virtual thread cannot change its carrier thread in the middle of it.
#pragma once

#include <jni.h>

#include <cstddef>

namespace shapecache::nd4j {

// Registers the wrapper for kOperationMethods[index]. MakeNative must have declared that method
// native in the class `owner`, and moved its code to the method `body`. Call this for each class
// loader's copy of the class, before that copy is used. Returns false, with a Java exception
// pending, if the JVM refuses. Thread-safe.
bool BindWrapper(JNIEnv* env, jclass owner, size_t index, jmethodID body) noexcept;

}  // namespace shapecache::nd4j
