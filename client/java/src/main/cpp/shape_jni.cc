// The native methods of shapecache.NativeShape. A shape crosses as a copy of its words.
#include <cstdint>
#include <optional>
#include <vector>

#include "client/java/src/main/cpp/bridge.h"
#include "shapecache/shape.h"
#include "shapecache_NativeShape.h"

namespace {

using shapecache::DType;
using shapecache::Order;
using shapecache::RawWords;
using shapecache::Shape;
using shapecache::Strides;
using shapecache::jni::FromJava;
using shapecache::jni::Guard;
using shapecache::jni::ToJava;

Shape ShapeOf(JNIEnv* env, jlongArray words) { return Shape(RawWords(FromJava(env, words))); }

Strides StridesOf(jboolean dense) { return dense == JNI_TRUE ? Strides::kDense : Strides::kKeep; }

// The words of the shape that `make` returns.
template <typename Make>
jlongArray Build(JNIEnv* env, Make make) {
  return Guard(env, [&] { return ToJava(env, make().words()); });
}

jlongArray WordsAndThen(JNIEnv* env, const Shape& shape, int64_t last) {
  std::vector<int64_t> values(shape.words().begin(), shape.words().end());
  values.push_back(last);
  return ToJava(env, values);
}

}  // namespace

jlongArray Java_shapecache_NativeShape_validated(JNIEnv* env, jclass, jlongArray words) {
  return Build(env, [&] { return ShapeOf(env, words); });
}

jlongArray Java_shapecache_NativeShape_dense(JNIEnv* env, jclass, jint dtype, jlongArray extents,
                                             jint order) {
  return Build(env,
               [&] { return Shape::Dense(DType{dtype}, FromJava(env, extents), Order{order}); });
}

jlongArray Java_shapecache_NativeShape_strided(JNIEnv* env, jclass, jint dtype, jlongArray extents,
                                               jlongArray strides, jint order) {
  return Build(env, [&] {
    std::optional<Order> given;
    if (order != shapecache_NativeShape_NO_ORDER) given = Order{order};
    return Shape::Strided(DType{dtype}, FromJava(env, extents), FromJava(env, strides), given);
  });
}

jlongArray Java_shapecache_NativeShape_empty(JNIEnv* env, jclass, jint dtype, jlongArray extents,
                                             jint order) {
  return Build(env,
               [&] { return Shape::Empty(DType{dtype}, FromJava(env, extents), Order{order}); });
}

jlongArray Java_shapecache_NativeShape_padded(JNIEnv* env, jclass, jint dtype, jlongArray extents,
                                              jlongArray paddings, jint order) {
  return Guard(env, [&] {
    const auto [shape, allocation_length] =
        Shape::Padded(DType{dtype}, FromJava(env, extents), FromJava(env, paddings), Order{order});
    return WordsAndThen(env, shape, allocation_length);
  });
}

jlongArray Java_shapecache_NativeShape_withDType(JNIEnv* env, jclass, jlongArray words, jint dtype,
                                                 jboolean dense) {
  return Build(env, [&] { return ShapeOf(env, words).WithDType(DType{dtype}, StridesOf(dense)); });
}

jlongArray Java_shapecache_NativeShape_withOrder(JNIEnv* env, jclass, jlongArray words, jint order,
                                                 jboolean dense) {
  return Build(env, [&] { return ShapeOf(env, words).WithOrder(Order{order}, StridesOf(dense)); });
}

jlongArray Java_shapecache_NativeShape_withFlags(JNIEnv* env, jclass, jlongArray words,
                                                 jlong bits) {
  return Build(env, [&] { return ShapeOf(env, words).WithFlags(bits); });
}

jlongArray Java_shapecache_NativeShape_withoutFlags(JNIEnv* env, jclass, jlongArray words,
                                                    jlong bits) {
  return Build(env, [&] { return ShapeOf(env, words).WithoutFlags(bits); });
}

jlongArray Java_shapecache_NativeShape_subArray(JNIEnv* env, jclass, jlongArray words,
                                                jlongArray axes) {
  return Build(env, [&] { return ShapeOf(env, words).SubArray(FromJava(env, axes)); });
}

jlongArray Java_shapecache_NativeShape_canonical(JNIEnv* env, jclass, jlongArray words) {
  return Build(env, [&] { return ShapeOf(env, words).Canonical(); });
}

jlongArray Java_shapecache_NativeShape_reshape(JNIEnv* env, jclass, jlongArray words,
                                               jlongArray extents, jint order) {
  return Build(
      env, [&] { return ShapeOf(env, words).Reshape(FromJava(env, extents), Order{order}).shape; });
}

jlongArray Java_shapecache_NativeShape_permute(JNIEnv* env, jclass, jlongArray words,
                                               jlongArray axes) {
  return Build(env, [&] { return ShapeOf(env, words).Permute(FromJava(env, axes)); });
}

jlongArray Java_shapecache_NativeShape_slice(JNIEnv* env, jclass, jlongArray words, jlong axis,
                                             jlong start, jlong stop, jlong step) {
  return Guard(env, [&] {
    const auto [shape, offset] = ShapeOf(env, words).Slice(axis, start, stop, step);
    return WordsAndThen(env, shape, offset);
  });
}

jlongArray Java_shapecache_NativeShape_broadcastTo(JNIEnv* env, jclass, jlongArray words,
                                                   jlongArray extents) {
  return Build(env, [&] { return ShapeOf(env, words).BroadcastTo(FromJava(env, extents)); });
}

jlongArray Java_shapecache_NativeShape_squeezeAll(JNIEnv* env, jclass, jlongArray words) {
  return Build(env, [&] { return ShapeOf(env, words).Squeeze(); });
}

jlongArray Java_shapecache_NativeShape_squeeze(JNIEnv* env, jclass, jlongArray words,
                                               jlongArray axes) {
  return Build(env, [&] { return ShapeOf(env, words).Squeeze(FromJava(env, axes)); });
}

jlongArray Java_shapecache_NativeShape_expandDims(JNIEnv* env, jclass, jlongArray words,
                                                  jlongArray axes) {
  return Build(env, [&] { return ShapeOf(env, words).ExpandDims(FromJava(env, axes)); });
}

jlongArray Java_shapecache_NativeShape_broadcastWith(JNIEnv* env, jclass, jlongArray words,
                                                     jlongArray other) {
  return Build(env, [&] { return ShapeOf(env, words).BroadcastWith(ShapeOf(env, other)); });
}

jlongArray Java_shapecache_NativeShape_reduced(JNIEnv* env, jclass, jlongArray words,
                                               jlongArray dims, jboolean keep_dims) {
  return Build(
      env, [&] { return ShapeOf(env, words).Reduced(FromJava(env, dims), keep_dims == JNI_TRUE); });
}

jlong Java_shapecache_NativeShape_offsetOf(JNIEnv* env, jclass, jlongArray words,
                                           jlongArray index) {
  return Guard(env, [&] { return ShapeOf(env, words).OffsetOf(FromJava(env, index)); });
}

jint Java_shapecache_NativeShape_checkLayout(JNIEnv* env, jclass, jlongArray words) {
  return Guard(env, [&] { return CheckLayout(RawWords(FromJava(env, words))); });
}

jint Java_shapecache_NativeShape_dtype(JNIEnv* env, jclass, jlongArray words) {
  return Guard(env, [&] { return static_cast<jint>(ShapeOf(env, words).dtype()); });
}

jlong Java_shapecache_NativeShape_length(JNIEnv* env, jclass, jlongArray words) {
  return Guard(env, [&] { return ShapeOf(env, words).length(); });
}

jlong Java_shapecache_NativeShape_allocationLength(JNIEnv* env, jclass, jlongArray words) {
  return Guard(env, [&] { return ShapeOf(env, words).allocation_length(); });
}

jboolean Java_shapecache_NativeShape_isContiguous(JNIEnv* env, jclass, jlongArray words) {
  return Guard(env, [&]() -> jboolean { return ShapeOf(env, words).is_contiguous(); });
}

jstring Java_shapecache_NativeShape_id(JNIEnv* env, jclass, jlongArray words) {
  return Guard(env, [&] { return env->NewStringUTF(ShapeOf(env, words).id().ToString().c_str()); });
}

jstring Java_shapecache_NativeShape_describe(JNIEnv* env, jclass, jlongArray words) {
  return Guard(env, [&] { return env->NewStringUTF(ShapeOf(env, words).ToString().c_str()); });
}

jint Java_shapecache_NativeShape_parseDType(JNIEnv* env, jclass, jbyteArray name) {
  return Guard(env, [&] { return static_cast<jint>(shapecache::ParseDType(FromJava(env, name))); });
}
