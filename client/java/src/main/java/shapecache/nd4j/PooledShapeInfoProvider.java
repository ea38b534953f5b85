package shapecache.nd4j;

import java.util.Arrays;
import java.util.function.Supplier;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.BaseShapeInfoProvider;
import org.nd4j.linalg.api.shape.options.ArrayOptionsHelper;
import org.nd4j.linalg.cpu.nativecpu.buffer.LongBuffer;
import shapecache.Client;
import shapecache.Shape;
import shapecache.ShapeCacheException;
import shapecache.ShapeRef;

/**
 * Makes the CPU backend of ND4J 1.0.0-M2.1 take its arrays' shape buffers from the pool. Start the
 * JVM with {@code -Dshapeinfoprovider=shapecache.nd4j.PooledShapeInfoProvider}.
 *
 * <p>The words are those that ND4J's own provider gives. libnd4j keeps raw pointers to them, so
 * each shape is pinned. They are read-only: a write to one ends the JVM.
 */
public final class PooledShapeInfoProvider extends BaseShapeInfoProvider {
  private static final class RawPointer extends Pointer {
    RawPointer(long address) {
      this.address = address;
    }
  }

  private final Client client = Client.connect();

  /** For ND4J to call. Connects with the default options, so it reads $SHAPECACHE_RUNTIME_DIR. */
  public PooledShapeInfoProvider() {}

  @Override
  public Pair<DataBuffer, long[]> createShapeInformation(
      long[] extents, long[] strides, long ews, char order, DataType dtype, boolean empty) {
    long extras = ArrayOptionsHelper.setOptionBit(empty ? Shape.EMPTY : 0, dtype);
    return provide(extents, strides, extras, ews, order,
        () -> super.createShapeInformation(extents, strides, ews, order, dtype, empty));
  }

  @Override
  public Pair<DataBuffer, long[]> createShapeInformation(
      long[] extents, long[] strides, long ews, char order, long extras) {
    long knownEws = Math.max(ews, 0);
    return provide(extents, strides, extras, knownEws, order,
        () -> super.createShapeInformation(extents, strides, knownEws, order, extras));
  }

  /** Does nothing: pinned shapes stay, and the pool is not this JVM's to clear. */
  @Override
  public void purgeCache() {}

  /** {@code own} asks libnd4j, which then keeps a private copy of the words for good. */
  private Pair<DataBuffer, long[]> provide(long[] extents, long[] strides, long extras, long ews,
      char order, Supplier<Pair<DataBuffer, long[]>> own) {
    // libnd4j rewrites the arguments of a scalar or an empty array, so it spells those itself.
    boolean asGiven = extents.length > 0 && strides.length == extents.length
        && (extras & Shape.EMPTY) == 0 && Arrays.stream(extents).allMatch(extent -> extent > 0);
    long[] words = asGiven ? join(extents, strides, extras, ews, order) : own.get().getSecond();
    Shape shape;
    try {
      shape = Shape.ofWords(words);
    } catch (ShapeCacheException refused) {
      return own.get(); // What the pool does not take is still ND4J's to accept or refuse.
    }
    try (ShapeRef handle = client.getOrCreate(shape)) {
      DataBuffer buffer = new LongBuffer(new RawPointer(handle.pin().address()), words.length);
      buffer.setConstant(true);
      return Pair.create(buffer, words);
    }
  }

  private static long[] join(long[] extents, long[] strides, long extras, long ews, char order) {
    int rank = extents.length;
    long[] words = new long[2 * rank + 4];
    words[0] = rank;
    System.arraycopy(extents, 0, words, 1, rank);
    System.arraycopy(strides, 0, words, 1 + rank, rank);
    System.arraycopy(new long[] {extras, ews, order}, 0, words, 1 + 2 * rank, 3);
    return words;
  }
}
