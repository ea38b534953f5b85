package shapecache;

/** shapecache::Shape, on copies of its words. Defined in shape_jni.cc. */
final class NativeShape {
  /** In place of an order's code: let the library choose. */
  static final int NO_ORDER = 0;

  static {
    NativeLibrary.bind(NativeShape.class);
  }

  private NativeShape() {}

  static native long[] validated(long[] words);
  static native long[] dense(int dtype, long[] extents, int order);
  static native long[] strided(int dtype, long[] extents, long[] strides, int order);
  static native long[] empty(int dtype, long[] extents, int order);
  /** The words, followed by the allocation length. */
  static native long[] padded(int dtype, long[] extents, long[] paddings, int order);

  static native long[] withDType(long[] words, int dtype, boolean dense);
  static native long[] withOrder(long[] words, int order, boolean dense);
  static native long[] withFlags(long[] words, long bits);
  static native long[] withoutFlags(long[] words, long bits);
  static native long[] subArray(long[] words, long[] axes);
  static native long[] canonical(long[] words);
  static native long[] reshape(long[] words, long[] extents, int order);

  static native long[] permute(long[] words, long[] axes);
  /** The words, followed by the offset. */
  static native long[] slice(long[] words, long axis, long start, long stop, long step);
  static native long[] broadcastTo(long[] words, long[] extents);
  static native long[] squeezeAll(long[] words);
  static native long[] squeeze(long[] words, long[] axes);
  static native long[] expandDims(long[] words, long[] axes);
  static native long[] broadcastWith(long[] words, long[] other);
  static native long[] reduced(long[] words, long[] dims, boolean keepDims);

  static native long offsetOf(long[] words, long[] index);
  static native int checkLayout(long[] words);
  static native int dtype(long[] words);
  static native long length(long[] words);
  static native long allocationLength(long[] words);
  static native boolean isContiguous(long[] words);
  static native String id(long[] words);
  static native String describe(long[] words);

  static native int parseDType(byte[] name);
}
