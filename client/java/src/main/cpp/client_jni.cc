// The native methods of shapecache.NativeClient. Java keeps a Peer alive during every call on it.
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <sstream>
#include <unordered_map>
#include <utility>
#include <vector>

#include "client/java/src/main/cpp/bridge.h"
#include "client/lib/miss_forecast.h"
#include "core/stats/fields.h"
#include "shapecache/client.h"
#include "shapecache_NativeClient.h"

namespace {

using shapecache::Client;
using shapecache::RawWords;
using shapecache::ShapeRef;
using shapecache::TadRef;
using shapecache::internal::MissForecast;
using shapecache::jni::FromJava;
using shapecache::jni::Guard;
using shapecache::jni::ToJava;

// What a Java Client, ShapeRef or TadRef points to. Immutable. Each has the fields up to its own:
// a handle keeps the client, so that it can be pinned after the Java Client is closed.
// A pin has no client.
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

// The one peer of the library's handle at `pin`. Like that handle, it is never deleted.
jlong PeerOfPin(const void* pin, const ShapeRef& shape, const TadRef& pack) {
  static std::mutex mutex;
  static auto& peers = *new std::unordered_map<const void*, Peer>();
  const std::lock_guard lock(mutex);
  return AddressOf(&peers.try_emplace(pin, Peer{nullptr, shape, pack}).first->second);
}

// Gives Java a peer for each of the handles or, if memory runs out, for none.
template <typename Handle>
jlongArray NewPeers(JNIEnv* env, jlong parent, std::vector<Handle> handles) {
  std::vector<int64_t> peers;
  peers.reserve(handles.size());
  try {
    for (Handle& handle : handles) peers.push_back(NewPeer(parent, std::move(handle)));
    return ToJava(env, peers);
  } catch (...) {
    for (const jlong peer : peers) delete &PeerAt(peer);
    throw;
  }
}

// Java's records have their components in the same sequence.
template <typename Struct>
jlongArray NewCounters(JNIEnv* env, const Struct& stats) {
  std::vector<int64_t> counters;
  shapecache::internal::ForEachNumber(
      stats, [&](uint64_t number) { counters.push_back(static_cast<int64_t>(number)); });
  return ToJava(env, counters);
}

}  // namespace

jlong Java_shapecache_NativeClient_connect(JNIEnv* env, jclass, jbyteArray name,
                                           jbyteArray runtime_dir, jlong deadline_ms,
                                           jboolean strict, jboolean async_misses) {
  return Guard(env, [&] {
    shapecache::jni::ForwardWarnings(env);
    shapecache::ClientOptions options{.name = FromJava(env, name),
                                      .runtime_dir = FromJava(env, runtime_dir),
                                      .strict = strict == JNI_TRUE,
                                      .async_misses = async_misses == JNI_TRUE};
    if (deadline_ms != 0) options.deadline = std::chrono::milliseconds(deadline_ms);
    return AddressOf(new Peer{std::make_shared<const Client>(Client::Connect(options))});
  });
}

void Java_shapecache_NativeClient_delete(JNIEnv*, jclass, jlong peer) { delete &PeerAt(peer); }

jobject Java_shapecache_NativeClient_wrap(JNIEnv* env, jclass, jlong data, jint bytes) {
  return env->NewDirectByteBuffer(reinterpret_cast<void*>(data), bytes);
}

jlong Java_shapecache_NativeClient_tryGet(JNIEnv* env, jclass, jlong peer, jlongArray words) {
  return Guard(env, [&] {
    ShapeRef shape = ClientOf(peer).TryGet(RawWords(FromJava(env, words)));
    return shape ? NewPeer(peer, std::move(shape)) : 0;
  });
}

jlong Java_shapecache_NativeClient_tryGetTad(JNIEnv* env, jclass, jlong peer, jlongArray words,
                                             jlongArray dims, jboolean keep_dims) {
  return Guard(env, [&] {
    TadRef pack = ClientOf(peer).TryGetTad(RawWords(FromJava(env, words)), FromJava(env, dims),
                                           keep_dims == JNI_TRUE);
    return pack ? NewPeer(peer, std::move(pack)) : 0;
  });
}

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

jlongArray Java_shapecache_NativeClient_getOrCreateBatch(JNIEnv* env, jclass, jlong peer,
                                                         jobjectArray words) {
  return Guard(env, [&] {
    const std::vector<std::vector<int64_t>> shapes = FromJava(env, words);
    std::vector<RawWords> batch;
    batch.reserve(shapes.size());
    for (const std::vector<int64_t>& shape : shapes) batch.emplace_back(shape);
    return NewPeers(env, peer, ClientOf(peer).GetOrCreateBatch(batch));
  });
}

// The three arrays are equally long.
jlongArray Java_shapecache_NativeClient_getOrCreateTadBatch(JNIEnv* env, jclass, jlong peer,
                                                            jobjectArray words, jobjectArray dims,
                                                            jbooleanArray keep_dims) {
  return Guard(env, [&] {
    const std::vector<std::vector<int64_t>> shapes = FromJava(env, words);
    const std::vector<std::vector<int64_t>> axes = FromJava(env, dims);
    const std::vector<jboolean> keep = FromJava(env, keep_dims);
    std::vector<shapecache::TadRequest> batch;
    batch.reserve(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i) {
      batch.push_back({RawWords(shapes[i]), axes[i], keep[i] == JNI_TRUE});
    }
    return NewPeers(env, peer, ClientOf(peer).GetOrCreateTadBatch(batch));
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

jlong Java_shapecache_NativeClient_poolBytesIfMissing(JNIEnv* env, jclass, jlong peer,
                                                      jlongArray words) {
  return Guard(env, [&] {
    return static_cast<jlong>(
        MissForecast::PoolBytes(ClientOf(peer), RawWords(FromJava(env, words))));
  });
}

jlong Java_shapecache_NativeClient_poolBytesIfTadMissing(JNIEnv* env, jclass, jlong peer,
                                                         jlongArray words, jlongArray dims,
                                                         jboolean keep_dims) {
  return Guard(env, [&] {
    return static_cast<jlong>(MissForecast::PoolBytes(ClientOf(peer),
                                                      RawWords(FromJava(env, words)),
                                                      FromJava(env, dims), keep_dims == JNI_TRUE));
  });
}

jlongArray Java_shapecache_NativeClient_stats(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] { return NewCounters(env, ClientOf(peer).Stats()); });
}

jlongArray Java_shapecache_NativeClient_localStats(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] { return NewCounters(env, ClientOf(peer).LocalStats()); });
}

jbyteArray Java_shapecache_NativeClient_describeHandles(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] {
    std::ostringstream report;
    ClientOf(peer).PrintHandles(report);
    return shapecache::jni::ToJavaBytes(env, report.str());
  });
}

jint Java_shapecache_NativeClient_wordCount(JNIEnv*, jclass, jlong peer) {
  return static_cast<jint>(PeerAt(peer).shape.words().size());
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

// An estimate. It leaves out the record's header and a pack's key, and counts a shared table whole.
jlong Java_shapecache_NativeClient_heldBytes(JNIEnv*, jclass, jlong peer) {
  const Peer& handle = PeerAt(peer);
  return static_cast<jlong>(handle.shape.words().size_bytes() + handle.pack.offsets().size_bytes());
}

jlong Java_shapecache_NativeClient_pin(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] {
    const ShapeRef& pin = ClientOf(peer).Pin(PeerAt(peer).shape);
    return PeerOfPin(&pin, pin, TadRef());
  });
}

jlong Java_shapecache_NativeClient_offset(JNIEnv*, jclass, jlong peer, jlong index) {
  return PeerAt(peer).pack.offsets()[index];
}

void Java_shapecache_NativeClient_copyOffsets(JNIEnv* env, jclass, jlong peer, jlong first,
                                              jlongArray target, jint target_index, jint count) {
  env->SetLongArrayRegion(target, target_index, count, PeerAt(peer).pack.offsets().data() + first);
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

jlongArray Java_shapecache_NativeClient_inputWords(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] { return ToJava(env, PeerAt(peer).pack.input_words()); });
}

jlongArray Java_shapecache_NativeClient_outerExtents(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] { return ToJava(env, PeerAt(peer).pack.outer_extents()); });
}

jlongArray Java_shapecache_NativeClient_outerStrides(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] { return ToJava(env, PeerAt(peer).pack.outer_strides()); });
}

jboolean Java_shapecache_NativeClient_keepDims(JNIEnv*, jclass, jlong peer) {
  return PeerAt(peer).pack.keep_dims();
}

jstring Java_shapecache_NativeClient_tadId(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] { return env->NewStringUTF(PeerAt(peer).pack.id().ToString().c_str()); });
}

jlong Java_shapecache_NativeClient_pinTad(JNIEnv* env, jclass, jlong peer) {
  return Guard(env, [&] {
    const TadRef& pack = PeerAt(peer).pack;
    const TadRef& pin =
        ClientOf(peer).PinTad(RawWords(pack.input_words()), pack.dims(), pack.keep_dims());
    return PeerOfPin(&pin, pin.shape(), pin);
  });
}
