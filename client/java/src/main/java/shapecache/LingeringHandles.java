package shapecache;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/**
 * Measures the handles that are closed, but linger because a view of them has not been collected.
 *
 * <p>A view takes a few bytes of the Java heap, so the collector is in no hurry to find it, while
 * its entry may be large. As the JDK does for its own direct buffers, {@link Client} therefore asks
 * for a collection when too much lingers. A handle that survives one is no longer counted, so views
 * that a program keeps cause one collection and no more.
 */
final class LingeringHandles {
  private static final class Size {
    final boolean shared;
    final long bytes;

    Size(NativeObject handle) {
      shared = NativeClient.isShared(handle.address);
      bytes = NativeClient.heldBytes(handle.address);
    }
  }

  /** Held during a collection, so that threads which need one at once share it. */
  private static final Object COLLECTING = new Object();

  // The class's monitor guards these three.
  private static final Map<NativeObject, Size> SIZES = new HashMap<>();
  private static long sharedBytes;
  private static long privateBytes;

  private LingeringHandles() {}

  /** The caller must be a user of {@code handle}. */
  static synchronized void add(NativeObject handle) {
    Size size = new Size(handle);
    if (SIZES.putIfAbsent(handle, size) == null) {
      addBytes(size.shared, size.bytes);
    }
  }

  static synchronized void remove(NativeObject handle) {
    Size size = SIZES.remove(handle);
    if (size != null) {
      addBytes(size.shared, -size.bytes);
    }
  }

  private static void addBytes(boolean shared, long bytes) {
    if (shared) {
      sharedBytes += bytes;
    } else {
      privateBytes += bytes;
    }
  }

  static synchronized int count() {
    return SIZES.size();
  }

  static synchronized long sharedBytes() {
    return sharedBytes;
  }

  static synchronized long privateBytes() {
    return privateBytes;
  }

  private static synchronized List<NativeObject> all() {
    return List.copyOf(SIZES.keySet());
  }

  /** If {@code due}, lets go of every handle whose views are all garbage before it returns. */
  static void collectIf(BooleanSupplier due) {
    if (!due.getAsBoolean()) {
      return;
    }
    synchronized (COLLECTING) {
      if (due.getAsBoolean()) {
        List<NativeObject> examined = all();
        System.gc();
        Views.releaseUnreachable();
        examined.forEach(LingeringHandles::remove);
      }
    }
  }
}
