package shapecache;

import java.nio.ByteBuffer;

/**
 * shapecache::Client and its handles. Defined in client_jni.cc.
 *
 * <p>Nothing here checks a {@code peer}: take it from {@link Peer#use}. The methods that connect
 * or intern return a new peer, which the caller owns. A pin's peer belongs to nobody.
 */
final class NativeClient {
  static {
    NativeLibrary.bind(NativeClient.class);
  }

  private NativeClient() {}

  /** An empty string, or a deadline of 0, asks for the default. */
  static native long connect(
      byte[] name, byte[] runtimeDir, long deadlineMillis, boolean strict, boolean asyncMisses);
  static native void delete(long peer);

  /** A writable buffer that owns nothing. Only {@link Views} may call this. */
  static native ByteBuffer wrap(long data, int bytes);

  // On the peer of a client. The first two return 0 where the answer is not a plain hit.
  static native long tryGet(long peer, long[] words);
  static native long tryGetTad(long peer, long[] words, long[] dims, boolean keepDims);
  static native long getOrCreate(long peer, long[] words);
  static native long getOrCreateTad(long peer, long[] words, long[] dims, boolean keepDims);
  static native long[] getOrCreateBatch(long peer, long[][] words);
  static native long[] getOrCreateTadBatch(
      long peer, long[][] words, long[][] dims, boolean[] keepDims);
  static native boolean exists(long peer, long[] words);
  static native boolean existsTad(long peer, long[] words, long[] dims, boolean keepDims);
  static native long poolBytesIfMissing(long peer, long[] words);
  static native long poolBytesIfTadMissing(long peer, long[] words, long[] dims, boolean keepDims);
  static native long[] stats(long peer);
  static native long[] localStats(long peer);
  static native byte[] describeHandles(long peer);

  // On the peer of a shape, or of a pack for the shape of its sub-tensors.
  static native int wordCount(long peer);
  static native long[] copyWords(long peer);
  static native long wordsAddress(long peer);
  static native boolean isShared(long peer);
  static native long heldBytes(long peer);
  static native long offsetsAddress(long peer); // 0 for a shape.
  static native long pin(long peer);

  // On the peer of a pack. The caller checks indexes.
  static native long offset(long peer, long index);
  static native void copyOffsets(long peer, long first, long[] target, int targetIndex, int count);
  static native long count(long peer);
  static native long[] dims(long peer);
  static native long[] outerExtents(long peer);
  static native long[] outerStrides(long peer);
  static native boolean keepDims(long peer);
  static native String tadId(long peer);
  static native long[] inputWords(long peer);
  static native long pinTad(long peer);
}
