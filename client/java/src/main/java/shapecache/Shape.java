package shapecache;

import java.util.Arrays;
import java.util.function.BiFunction;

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

  /** A slice, and the offset of its first element from that of its input. */
  public record Sliced(Shape shape, long offset) {}

  /** The result of a reshape. If it needs a copy, {@code shape} is that of the dense copy. */
  public record Reshaped(Shape shape, boolean needsCopy) {}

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
    return split(NativeShape.padded(dtype.code, extents, paddings, order.code), Padded::new);
  }

  /** For a native result that is a shape's words, and then one more number. */
  private static <T> T split(long[] result, BiFunction<Shape, Long, T> join) {
    int size = result.length - 1;
    return join.apply(new Shape(Arrays.copyOf(result, size)), result[size]);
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

  /** Clears all flags, so that a reshape's result can equal a built shape. {@link #EMPTY} stays. */
  public Shape withoutFlags() {
    return withoutFlags(-1);
  }

  /** Clears bits of {@link #extras}. The dtype and {@link #EMPTY} always stay. */
  public Shape withoutFlags(long bits) {
    return new Shape(NativeShape.withoutFlags(words, bits));
  }

  /** The listed axes in the listed order, with their strides. Negative axes count from the end. */
  public Shape subArray(long... axes) {
    return new Shape(NativeShape.subArray(words, axes));
  }

  /** The words that a builder would give: unites libnd4j's several spellings of one shape. */
  public Shape canonical() {
    return new Shape(NativeShape.canonical(words));
  }

  // Views follow NumPy's rules. Each keeps this shape's dtype and order, and drops its flags.

  /** Axis i of the result is axis {@code axes[i]} of this shape. Every axis must be listed once. */
  public Shape permute(long... axes) {
    return new Shape(NativeShape.permute(words, axes));
  }

  /**
   * Python's start:stop:step along one axis. A bound that is negative counts from the end, and one
   * that is out of range stands for that end, so {@code Long.MAX_VALUE, Long.MIN_VALUE, -1}
   * reverses the axis.
   */
  public Sliced slice(long axis, long start, long stop, long step) {
    return split(NativeShape.slice(words, axis, start, stop, step), Sliced::new);
  }

  /** New leading axes, and those of extent 1, get a stride of 0. */
  public Shape broadcastTo(long... extents) {
    return new Shape(NativeShape.broadcastTo(words, extents));
  }

  /** Drops all axes of extent 1. */
  public Shape squeeze() {
    return new Shape(NativeShape.squeezeAll(words));
  }

  /** Drops the listed axes, which must have an extent of 1. */
  public Shape squeeze(long... axes) {
    return new Shape(NativeShape.squeeze(words, axes));
  }

  /** Adds axes of extent 1. {@code axes} are their places in the result. */
  public Shape expandDims(long... axes) {
    return new Shape(NativeShape.expandDims(words, axes));
  }

  /** The dense shape of an element-wise operation on both, with this shape's dtype and order. */
  public Shape broadcastWith(Shape other) {
    return new Shape(NativeShape.broadcastWith(words, other.words));
  }

  /** The dense shape of a reduction. As for a TAD pack, no {@code dims} means all axes. */
  public Shape reduced(long... dims) {
    return reduced(dims, false);
  }

  public Shape reduced(long[] dims, boolean keepDims) {
    return new Shape(NativeShape.reduced(words, dims, keepDims));
  }

  /** New extents, of which one may be -1, in this shape's own order. */
  public Reshaped reshape(long... extents) {
    return reshape(extents, order());
  }

  public Reshaped reshape(long[] extents, Order order) {
    Shape result = new Shape(NativeShape.reshape(words, extents, order.code));
    return new Reshaped(result, (result.extras() & NEEDS_COPY) != 0);
  }

  /** Where an element is, counted from element [0, 0, ...]. Negative values count from the end. */
  public long offsetOf(long... index) {
    return NativeShape.offsetOf(words, index);
  }

  /**
   * libnd4j's layout check, for any words: 0, or the sum of 1 if a stride is too short, 2 if the
   * ews is wrong, and 4 if the rank is.
   */
  public static int checkLayout(long... words) {
    return NativeShape.checkLayout(words);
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
