package shapecache;

import java.util.Arrays;

/**
 * An immutable, valid shapeInfo on the Java heap: rank, extents, strides, extras, ews and order.
 * Strides count elements. It needs no daemon, and equal arguments to a builder give equal words.
 */
public final class Shape {
  /** Bit of {@link #extras}: the array has no elements. */
  public static final long EMPTY = 8;
  /** Bit of {@link #extras}: a view, or a padded array. libnd4j has one bit for both. */
  public static final long VIEW = 1L << 25;
  /** Bit of {@link #extras}: the result of a reshape that no view can give. */
  public static final long NEEDS_COPY = 1L << 26;
  /** Bit of {@link #extras}: a view of an operation's input 0. Shift left by N for input N. */
  public static final long COPY_OFFSET_INPUT_0 = 1L << 27;

  /** What a shape that is derived from another does with its strides. */
  public enum Strides { KEEP, DENSE }

  /** A padded shape, and the length of the whole padded array. */
  public record Padded(Shape shape, long allocationLength) {}

  /** Never changed, and never handed out. */
  final long[] words;

  Shape(long[] validWords) {
    words = validWords;
  }

  /** Validates libnd4j's words, and keeps them exactly as given. */
  public static Shape ofWords(long... words) {
    return new Shape(NativeShape.validated(words));
  }

  /** In C order. With no extents, a scalar. */
  public static Shape dense(DType dtype, long... extents) {
    return dense(dtype, extents, Order.C);
  }

  public static Shape dense(DType dtype, long[] extents, Order order) {
    return new Shape(NativeShape.dense(dtype.code, extents, order.code));
  }

  /** In C order, unless the strides have an ews only in F order. */
  public static Shape strided(DType dtype, long[] extents, long[] strides) {
    return new Shape(NativeShape.strided(dtype.code, extents, strides, NativeShape.NO_ORDER));
  }

  public static Shape strided(DType dtype, long[] extents, long[] strides, Order order) {
    return new Shape(NativeShape.strided(dtype.code, extents, strides, order.code));
  }

  /** Has {@link #EMPTY} whatever the extents are. In C order. */
  public static Shape empty(DType dtype, long... extents) {
    return empty(dtype, extents, Order.C);
  }

  public static Shape empty(DType dtype, long[] extents, Order order) {
    return new Shape(NativeShape.empty(dtype.code, extents, order.code));
  }

  /** Lies in a dense array of extent + padding per axis. Missing paddings are 0. */
  public static Padded padded(DType dtype, long[] extents, long[] paddings, Order order) {
    long[] result = NativeShape.padded(dtype.code, extents, paddings, order.code);
    int size = result.length - 1;
    return new Padded(new Shape(Arrays.copyOf(result, size)), result[size]);
  }

  /** Keeps the flags. */
  public Shape withDType(DType dtype, Strides strides) {
    return new Shape(NativeShape.withDType(words, dtype.code, strides.equals(Strides.DENSE)));
  }

  /** Keeps the flags. */
  public Shape withOrder(Order order, Strides strides) {
    return new Shape(NativeShape.withOrder(words, order.code, strides.equals(Strides.DENSE)));
  }

  /** Sets bits of {@link #extras}, such as {@link #VIEW}, and clears none. Not for dtype bits. */
  public Shape withFlags(long bits) {
    return new Shape(NativeShape.withFlags(words, bits));
  }

  /** The listed axes in the listed order, with their strides. Negative axes count from the end. */
  public Shape subArray(long... axes) {
    return new Shape(NativeShape.subArray(words, axes));
  }

  /** The words that a builder would give: unites libnd4j's several spellings of one shape. */
  public Shape canonical() {
    return new Shape(NativeShape.canonical(words));
  }

  /** A copy of the words. */
  public long[] words() {
    return words.clone();
  }

  public int rank() {
    return (int) words[0];
  }

  public long[] extents() {
    return Arrays.copyOfRange(words, 1, 1 + rank());
  }

  public long[] strides() {
    return Arrays.copyOfRange(words, 1 + rank(), 1 + 2 * rank());
  }

  public DType dtype() {
    return DType.of(NativeShape.dtype(words));
  }

  /** The dtype's bits and the flags. */
  public long extras() {
    return words[words.length - 3];
  }

  /** The element-wise stride, as the words state it. */
  public long ews() {
    return words[words.length - 2];
  }

  public Order order() {
    return words[words.length - 1] == Order.F.code ? Order.F : Order.C;
  }

  /** The number of elements: 0 if empty, 1 for a scalar. */
  public long length() {
    return NativeShape.length(words);
  }

  /** The elements from the lowest offset to the highest: 0 if empty. */
  public long allocationLength() {
    return NativeShape.allocationLength(words);
  }

  /** Whether it has {@link #EMPTY} or a zero extent. */
  public boolean isEmpty() {
    return length() == 0;
  }

  /** Whether it has no gaps in its order. Judged by the strides, not by the ews word. */
  public boolean isContiguous() {
    return NativeShape.isContiguous(words);
  }

  /** 32 hex digits that name this shape, the same on every host and in every language. */
  public String id() {
    return NativeShape.id(words);
  }

  /** By words. */
  @Override
  public boolean equals(Object other) {
    return other instanceof Shape shape && Arrays.equals(words, shape.words);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(words);
  }

  /** Such as "float32[2, 3] strides=[3, 1] order=c ews=1". */
  @Override
  public String toString() {
    return NativeShape.describe(words);
  }
}
