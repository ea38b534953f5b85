package shapecache;

import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/**
 * Decides, for one client, when {@link LingeringHandles} are worth a garbage collection. That may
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
  private static final long SMALLEST_POOL_BYTES = 256 << 10;

  private final LongSupplier poolBytes;
  /** It is asked of the daemon only once that may matter, and again before each collection. */
  private volatile long maxSharedBytes = SMALLEST_POOL_BYTES / POOL_FRACTION;

  CollectionPolicy(LongSupplier poolBytes) {
    this.poolBytes = poolBytes;
  }

  static void beforeConnect() {
    LingeringHandles.collectIf(() -> LingeringHandles.count() >= MAX_HANDLES_AT_CONNECT);
  }

  /** Runs a {@code lookup} that may miss. {@code inPool} tells whether the pool has its entry. */
  long withRoom(LongSupplier lookup, BooleanSupplier inPool) {
    LingeringHandles.collectIf(CollectionPolicy::tooMuchInProcess);
    if (tooMuchInPool() && needsRoomInPool(inPool)) {
      LingeringHandles.collectIf(this::tooMuchInPool);
    }
    try {
      return lookup.getAsLong();
    } catch (ShapeCacheException error) {
      if (error.code() != ShapeCacheException.Code.EXHAUSTED || Views.none()) {
        throw error;
      }
      // A strict client does not fail for the sake of garbage, however little there is.
      LingeringHandles.collectIf(() -> true);
      return lookup.getAsLong();
    }
  }

  private static boolean tooMuchInProcess() {
    return LingeringHandles.count() >= MAX_HANDLES
        || LingeringHandles.privateBytes() > MAX_PRIVATE_BYTES;
  }

  private boolean tooMuchInPool() {
    return LingeringHandles.sharedBytes() > maxSharedBytes;
  }

  /** A loop over entries that the pool has needs no room, however large they are. */
  private boolean needsRoomInPool(BooleanSupplier inPool) {
    try {
      if (inPool.getAsBoolean()) {
        return false;
      }
      maxSharedBytes = poolBytes.getAsLong() / POOL_FRACTION;
      return true;
    } catch (ShapeCacheException error) {
      // Collecting resets the count, so the next misses do not wait for a hung daemon again.
      return error.code() != ShapeCacheException.Code.INVALID_ARGUMENT;
    }
  }
}
