package shapecache;

import java.nio.LongBuffer;
import java.util.Objects;

/**
 * A handle to an interned TAD pack: the sub-tensors of one shape along some axes. It lives by the
 * rules of {@link ShapeRef}.
 */
public final class TadRef implements AutoCloseable {
  /** A ByteBuffer counts its bytes in an int. That is one offset short of the largest table. */
  private static final int MAX_VIEW_LENGTH = Integer.MAX_VALUE / Long.BYTES;

  private final Peer peer;
  private final boolean closeable;

  TadRef(Peer peer, boolean closeable) {
    this.peer = peer;
    this.closeable = closeable;
  }

  /** The shape of each sub-tensor. It closes with this pack; closing it alone does nothing. */
  public ShapeRef shape() {
    return peer.use(address -> new ShapeRef(peer, false));
  }

  /**
   * A new read-only view of where each sub-tensor starts, in elements, with no copy. The view, and
   * every buffer derived from it, stays valid after {@link #close}: it holds the pack until it is
   * garbage.
   *
   * @throws ShapeCacheException for a table of 2^28 offsets, which no one buffer can hold
   */
  public LongBuffer offsets() {
    return offsets(0, count());
  }

  /** As {@link #offsets()}, for {@code count} sub-tensors from number {@code first}. */
  public LongBuffer offsets(long first, long count) {
    Objects.checkFromIndexSize(first, count, count());
    if (count > MAX_VIEW_LENGTH) {
      throw new ShapeCacheException(ShapeCacheException.Code.INVALID_ARGUMENT,
          count + " offsets do not fit one buffer: take at most " + MAX_VIEW_LENGTH
              + " at a time with offsets(first, count)");
    }
    // All parts are cut from one view of the table, so that they keep one handle between them. The
    // largest table has two such views: one lacks the last offset, and the other the first.
    int length = (int) Math.min(count(), MAX_VIEW_LENGTH);
    long start = first + count <= length ? 0 : count() - length;
    LongBuffer table = peer.view(address() + start * Long.BYTES, length);
    return table.slice((int) (first - start), (int) count);
  }

  /** Where sub-tensor number {@code index} starts, in elements. Unlike a view, it holds nothing. */
  public long offset(long index) {
    return peer.use(address
        -> NativeClient.offset(address, Objects.checkIndex(index, NativeClient.count(address))));
  }

  /**
   * Copies {@code count} offsets from number {@code first} into {@code target}, with the arguments
   * in the order of {@link System#arraycopy}. Unlike a view, the copy holds nothing.
   */
  public void copyOffsets(long first, long[] target, int targetIndex, int count) {
    Objects.checkFromIndexSize(first, count, count());
    Objects.checkFromIndexSize(targetIndex, count, target.length);
    peer.use(address -> {
      NativeClient.copyOffsets(address, first, target, targetIndex, count);
      return null;
    });
  }

  /** Where the offsets are, for native code to read while this handle is open. */
  public long address() {
    return peer.use(NativeClient::offsetsAddress);
  }

  /** The number of sub-tensors. */
  public long count() {
    return peer.use(NativeClient::count);
  }

  /** The axes inside a sub-tensor: non-negative, ascending and distinct. */
  public long[] dims() {
    return peer.use(NativeClient::dims);
  }

  public boolean keepDims() {
    return peer.use(NativeClient::keepDims);
  }

  /** The shape that was split. */
  public Shape input() {
    return new Shape(peer.use(NativeClient::inputWords));
  }

  /**
   * With {@link #outerStrides}, the table in closed form. Write i in the mixed radix of these
   * extents, last digit fastest: offset i is the sum of each digit times its stride.
   */
  public long[] outerExtents() {
    return peer.use(NativeClient::outerExtents);
  }

  /** One for each of {@link #outerExtents}. */
  public long[] outerStrides() {
    return peer.use(NativeClient::outerStrides);
  }

  /** 32 hex digits that name this pack, the same on every host and in every language. */
  public String id() {
    return peer.use(NativeClient::tadId);
  }

  /** False for a private copy, made because the pool could not answer. */
  public boolean isShared() {
    return peer.use(NativeClient::isShared);
  }

  /** As {@link ShapeRef#pin}, for the offsets and for the shape of the sub-tensors. */
  public TadRef pin() {
    if (peer.isPin()) {
      return this;
    }
    return new TadRef(Peer.ofPin(peer.use(NativeClient::pinTad)), false);
  }

  /** Lets go of the pack. May be called again, and from any thread. */
  @Override
  public void close() {
    if (closeable) {
      peer.close();
    }
  }
}
