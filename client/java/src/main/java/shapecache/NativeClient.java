package shapecache;

import java.nio.ByteBuffer;

/**
 * shapecache::Client and its handles. Defined in client_jni.cc.
 *
 * <p>Nothing here checks a {@code peer}: take it from {@link Peer#use}. The methods that connect,
 * intern or pin return a new peer, which the caller owns.
 */
final class NativeClient {
  static {
    NativeLibrary.load();
  }

  private NativeClient() {}

  /** An empty string, or a deadline of 0, asks for the default. */
  static native long connect(byte[] name, byte[] runtimeDir, long deadlineMillis, boolean strict);
  static native void delete(long peer);

  // On the peer of a client.
  static native long getOrCreate(long peer, long[] words);
  static native long getOrCreateTad(long peer, long[] words, long[] dims, boolean keepDims);
  static native long reshape(long peer, long[] words, long[] extents, int order);
  static native boolean exists(long peer, long[] words);
  static native boolean existsTad(long peer, long[] words, long[] dims, boolean keepDims);
  static native long[] stats(long peer);
  static native long[] localStats(long peer);

  // On the peer of a shape, or of a pack for the shape of its sub-tensors.
  static native ByteBuffer words(long peer);
  static native long[] copyWords(long peer);
  static native long wordsAddress(long peer);
  static native boolean isShared(long peer);
  static native long pin(long peer);

  // On the peer of a pack.
  static native ByteBuffer offsets(long peer, long first, long count);
  static native long offsetsAddress(long peer);
  static native long count(long peer);
  static native long[] dims(long peer);
  static native boolean keepDims(long peer);
  static native String tadId(long peer);
  static native long pinTad(long peer, long[] input);
}
