package shapecache;

import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * Decides when {@link LingeringHandles} are worth a garbage collection. That may
 * pause the whole JVM, so a plain hit never comes here.
 */
final class CollectionPolicy {
  /** Half of the daemon's default cap on a client's handles. */
  private static final int MAX_HANDLES = 32_768;
  /** Each may keep a closed client's place in the daemon, which has 1,024 by default. */
  private static final int MAX_HANDLES_AT_CONNECT = 64;
  /**
   * More than the library's own cache of private copies, whose entries a collection cannot free.
   */
  private static final long MAX_PRIVATE_BYTES = 96 << 20;
  private static final int POOL_FRACTION = 8;

  private CollectionPolicy() {}

  static void beforeConnect() {
    LingeringHandles.collectIf(() -> LingeringHandles.count() >= MAX_HANDLES_AT_CONNECT);
  }

  /**
   * Runs a {@code lookup} that may miss. {@code poolBytesIfMissing} gives the size of the pool, or
   * 0 if the lookup needs no room there: the pool has its entry, or no daemon is answering.
   */
  static <T> T withRoom(Supplier<T> lookup, LongSupplier poolBytesIfMissing) {
    LingeringHandles.collectIf(CollectionPolicy::tooMuchInProcess);
    long poolBytes = LingeringHandles.sharedBytes() == 0 ? 0 : poolBytesIfMissing.getAsLong();
    if (poolBytes != 0) {
      LingeringHandles.collectIf(() -> LingeringHandles.sharedBytes() > poolBytes / POOL_FRACTION);
    }
    try {
      return lookup.get();
    } catch (ShapeCacheException error) {
      if (error.code() != ShapeCacheException.Code.EXHAUSTED || Views.none()) {
        throw error;
      }
      // A strict client does not fail for the sake of garbage, however little there is.
      LingeringHandles.collectIf(() -> true);
      return lookup.get();
    }
  }

  private static boolean tooMuchInProcess() {
    return LingeringHandles.count() >= MAX_HANDLES
        || LingeringHandles.privateBytes() > MAX_PRIVATE_BYTES;
  }
}
