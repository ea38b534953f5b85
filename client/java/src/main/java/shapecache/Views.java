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
  /** One root's use of its handle. It does not keep the root reachable. */
  private static final class Root {
    final WeakReference<ByteBuffer> reusable;
    final PhantomReference<ByteBuffer> readable;
    private final long data;
    private final NativeObject handle;

    Root(ByteBuffer buffer, long data, NativeObject handle) {
      reusable = new WeakReference<>(buffer);
      readable = new PhantomReference<>(buffer, null);
      this.data = data;
      this.handle = handle;
    }

    /** The cleaner and releaseUnreachable may both call this. Each returns after the release. */
    synchronized void release() {
      if (ROOTS.contains(this)) {
        NEWEST_ROOT_AT.remove(data, this);
        handle.release();
        ROOTS.remove(this);
      }
    }
  }

  private static final Set<Root> ROOTS = ConcurrentHashMap.newKeySet();
  private static final Map<Long, Root> NEWEST_ROOT_AT = new ConcurrentHashMap<>();

  private Views() {}

  /** A new read-only view of {@code length} longs at {@code data}. The caller uses the handle. */
  static LongBuffer of(NativeObject handle, long data, int length) {
    int bytes = length * Long.BYTES;
    Root known = NEWEST_ROOT_AT.get(data);
    ByteBuffer buffer = known == null ? null : known.reusable.get();
    // Packs of different lengths may share the start of one table.
    if (buffer == null || buffer.capacity() < bytes) {
      buffer = newRoot(handle, data, bytes);
    }
    return buffer.asLongBuffer().slice(0, length).asReadOnlyBuffer();
  }

  private static ByteBuffer newRoot(NativeObject handle, long data, int bytes) {
    ByteBuffer buffer = NativeClient.wrap(data, bytes).order(ByteOrder.nativeOrder());
    Root root = new Root(buffer, data, handle);
    handle.retainForView();
    ROOTS.add(root);
    NEWEST_ROOT_AT.put(data, root);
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
