// The native methods of shapecache.NativeClient. Java keeps a Peer alive during every call on it.
#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "client/java/src/main/cpp/bridge.h"
#include "shapecache/client.h"
#include "shapecache_NativeClient.h"

namespace {

using shapecache::Client;
using shapecache::RawWords;
using shapecache::ShapeRef;
using shapecache::TadRef;
using shapecache::jni::FromJava;
using shapecache::jni::Guard;
using shapecache::jni::ToJava;

// What a Java Client, ShapeRef or TadRef points to. Immutable. Each has the fields up to its own:
// a handle keeps the client, so that it can be pinned after the Java Client is closed.
struct Peer {
  std::shared_ptr<const Client> client;
  ShapeRef shape;
  TadRef pack;
};

const Peer& PeerAt(jlong address) { return *reinterpret_cast<const Peer*>(address); }

const Client& ClientOf(jlong peer) { return *PeerAt(peer).client; }

jlong AddressOf(const void* pointer) { return reinterpret_cast<jlong>(pointer); }

jlong NewPeer(jlong parent, ShapeRef shape) {
  return AddressOf(new Peer{PeerAt(parent).client, std::move(shape)});
}

jlong NewPeer(jlong parent, TadRef pack) {
  return AddressOf(new Peer{PeerAt(parent).client, pack.shape(), std::move(pack)});
}

// JNI has no read-only buffers: Java makes it one before a user sees it.
jobject NewBuffer(JNIEnv* env, std::span<const int64_t> values) {
  return env->NewDirectByteBuffer(const_cast<int64_t*>(values.data()),
                                  static_cast<jlong>(values.size_bytes()));
}

jlongArray NewCounters(JNIEnv* env, std::initializer_list<uint64_t> counters) {
  return ToJava(env, std::vector<int64_t>(counters.begin(), counters.end()));
}

}  // namespace

jlong Java_shapecache_NativeClient_connect(JNIEnv* env, jclass, jbyteArray name,
                                           jbyteArray runtime_dir, jlong deadline_ms,
                                           jboolean strict) {
  return Guard(env, [&] {
    shapecache::ClientOptions options{.name = FromJava(env, name),
                                      .runtime_dir = FromJava(env, runtime_dir),
                                      .strict = strict == JNI_TRUE};
    if (deadline_ms != 0) options.deadline = std::chrono::milliseconds(deadline_ms);
    return AddressOf(new Peer{std::make_shared<const Client>(Client::Connect(options))});
  });
}

void Java_shapecache_NativeClient_delete(JNIEnv*, jclass, jlong peer) { delete &PeerAt(peer); }

jlong Java_shapecache_NativeClient_getOrCreate(JNIEnv* env, jclass, jlong peer, jlongArray words) {
  return Guard(env, [&] {
    return NewPeer(peer, ClientOf(peer).GetOrCreate(RawWords(FromJava(env, words))));
  });
}

jlong Java_shapecache_NativeClient_getOrCreateTad(JNIEnv* env, jclass, jlong peer, jlongArray words,
                                                  jlongArray dims, jboolean keep_dims) {
  return Guard(env, [&] {
    return NewPeer(peer, ClientOf(peer).GetOrCreateTad(RawWords(FromJava(env, words)),
                                                       FromJava(env, dims), keep_dims == JNI_TRUE));
  });
}

jlong Java_shapecache_NativeClient_reshape(JNIEnv* env, jclass, jlong peer, jlongArray words,
                                           jlongArray extents, jint order) {
  return Guard(env, [&] {
    auto reshaped = ClientOf(peer).Reshape(RawWords(FromJava(env, words)), FromJava(env, extents),
                                           shapecache::Order{order});
    return NewPeer(peer, std::move(reshaped.shape));
  });
}

jboolean Java_shapecache_NativeClient_exists(JNIEnv* env, jclass, jlong peer, jlongArray words) {
  return Guard(env,
               [&]() -> jboolean { return ClientOf(peer).Exists(RawWords(FromJava(env, words))); });
}

jboolean Java_shapecache_NativeClient_existsTad(JNIEnv* env, jclass, jlong peer, jlongArray words,
                                                jlongArray dims, jboolean keep_dims) {
  return Guard(env, [&]() -> jboolean {
    return ClientOf(peer).Exists(RawWords(FromJava(env, words)), FromJava(env, dims),
                                 keep_dims == JNI_TRUE);
  });
}

// In the order in which Stats.read takes them.
jlongArray Java_shapecache_NativeClient_stats(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] {
    const auto [shapes, tads, memory, clients] = ClientOf(peer).Stats();
    return NewCounters(env, {shapes.entries, shapes.bytes, shapes.peak_entries, shapes.peak_bytes,
                             shapes.hits, shapes.misses, shapes.evictions,  //
                             tads.entries, tads.bytes, tads.peak_entries, tads.peak_bytes,
                             tads.hits, tads.misses, tads.evictions,  //
                             memory.used_bytes, memory.limit_bytes, memory.held_bytes, clients});
  });
}

// In the order in which LocalStats.read takes them.
jlongArray Java_shapecache_NativeClient_localStats(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] {
    const shapecache::LocalStats stats = ClientOf(peer).LocalStats();
    const shapecache::FallbackStats& fallbacks = stats.fallbacks;
    return NewCounters(
        env, {stats.attached ? 1U : 0U, stats.hits, stats.misses, fallbacks.unavailable,
              fallbacks.timeout, fallbacks.exhausted, fallbacks.handles, stats.attachments,
              stats.handles, stats.private_cache_bytes, stats.old_arena_bytes});
  });
}

jobject Java_shapecache_NativeClient_words(JNIEnv* env, jclass, jlong peer) {
  return NewBuffer(env, PeerAt(peer).shape.words());
}

jlongArray Java_shapecache_NativeClient_copyWords(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] { return ToJava(env, PeerAt(peer).shape.words()); });
}

jlong Java_shapecache_NativeClient_wordsAddress(JNIEnv*, jclass, jlong peer) {
  return AddressOf(PeerAt(peer).shape.words().data());
}

jboolean Java_shapecache_NativeClient_isShared(JNIEnv*, jclass, jlong peer) {
  return PeerAt(peer).shape.is_shared();
}

jlong Java_shapecache_NativeClient_pin(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] { return NewPeer(peer, ClientOf(peer).Pin(PeerAt(peer).shape)); });
}

jobject Java_shapecache_NativeClient_offsets(JNIEnv* env, jclass, jlong peer, jlong first,
                                             jlong count) {
  return NewBuffer(env, PeerAt(peer).pack.offsets().subspan(first, count));
}

jlong Java_shapecache_NativeClient_offsetsAddress(JNIEnv*, jclass, jlong peer) {
  return AddressOf(PeerAt(peer).pack.offsets().data());
}

jlong Java_shapecache_NativeClient_count(JNIEnv*, jclass, jlong peer) {
  return PeerAt(peer).pack.count();
}

jlongArray Java_shapecache_NativeClient_dims(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] { return ToJava(env, PeerAt(peer).pack.dims()); });
}

jboolean Java_shapecache_NativeClient_keepDims(JNIEnv*, jclass, jlong peer) {
  return PeerAt(peer).pack.keep_dims();
}

jstring Java_shapecache_NativeClient_tadId(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] { return env->NewStringUTF(PeerAt(peer).pack.id().ToString().c_str()); });
}

jlong Java_shapecache_NativeClient_pinTad(JNIEnv* env, jclass, jlong peer, jlongArray input) {
  return Guard(env, [&] {
    const TadRef& pack = PeerAt(peer).pack;
    return NewPeer(
        peer, ClientOf(peer).PinTad(RawWords(FromJava(env, input)), pack.dims(), pack.keep_dims()));
  });
}
