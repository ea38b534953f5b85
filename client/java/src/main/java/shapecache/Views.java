package shapecache;

import java.lang.ref.PhantomReference;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Makes buffers over native memory, and keeps that memory for as long as they can be read.
 *
 * <p>Every slice, duplicate and typed view of a direct buffer refers to the first buffer of its
 * family, which is called the root here.
 *
 * <ol>
 *   <li>A root is a user of the handle that it was made from, until the root is phantom reachable.
 *       Not even a finalizer can read it after that.
 *   <li>So the bytes under a reachable root do not change, and it can serve any later handle to the
 *       same address. However many views of an entry are taken, they keep one handle.
 * </ol>
 */
final class Views {
  /**
   * Where a root's bytes are, and the table that its handle keeps, or 0. A pack's shape has the
   * address of the plain shape, whose views must not keep that pack's table.
   */
  private record Place(long data, long table) {}

  /** One root's use of its handle. It does not keep the root reachable. */
  private static final class Root {
    final WeakReference<ByteBuffer> reusable;
    final PhantomReference<ByteBuffer> readable;
    private final Place place;
    private final NativeObject handle;

    Root(ByteBuffer buffer, Place place, NativeObject handle) {
      reusable = new WeakReference<>(buffer);
      readable = new PhantomReference<>(buffer, null);
      this.place = place;
      this.handle = handle;
    }

    /** The cleaner and releaseUnreachable may both call this. Each returns after the release. */
    synchronized void release() {
      if (ROOTS.contains(this)) {
        NEWEST_ROOT_AT.remove(place, this);
        handle.release();
        ROOTS.remove(this);
      }
    }
  }

  private static final Set<Root> ROOTS = ConcurrentHashMap.newKeySet();
  private static final Map<Place, Root> NEWEST_ROOT_AT = new ConcurrentHashMap<>();

  private Views() {}

  /** A new read-only view of {@code length} longs at {@code data}. The caller uses the handle. */
  static LongBuffer of(NativeObject handle, long data, int length) {
    int bytes = length * Long.BYTES;
    Place place = new Place(data, NativeClient.offsetsAddress(handle.address));
    Root known = NEWEST_ROOT_AT.get(place);
    ByteBuffer buffer = known == null ? null : known.reusable.get();
    // Packs of different lengths may share the start of one table.
    if (buffer == null || buffer.capacity() < bytes) {
      buffer = newRoot(handle, place, bytes);
    }
    return buffer.asLongBuffer().slice(0, length).asReadOnlyBuffer();
  }

  /** As {@link #of}, for memory that is never released. */
  static LongBuffer ofPin(long data, int length) {
    return wrap(data, length * Long.BYTES).asLongBuffer().asReadOnlyBuffer();
  }

  private static ByteBuffer wrap(long data, int bytes) {
    return NativeClient.wrap(data, bytes).order(ByteOrder.nativeOrder());
  }

  private static ByteBuffer newRoot(NativeObject handle, Place place, int bytes) {
    ByteBuffer buffer = wrap(place.data(), bytes);
    Root root = new Root(buffer, place, handle);
    handle.retainForView();
    ROOTS.add(root);
    NEWEST_ROOT_AT.put(place, root);
    Peer.CLEANER.register(buffer, root::release);
    return buffer;
  }

  static boolean none() {
    return ROOTS.isEmpty();
  }

  /** Releases the roots that the collector has found, without waiting for the cleaner's thread. */
  static void releaseUnreachable() {
    for (Root root : ROOTS) {
      if (root.readable.refersTo(null)) {
        root.release();
      }
    }
  }
}
