package shapecache;

import java.nio.LongBuffer;

/** The host's pool, as the daemon sees it. Counters start with the daemon. */
public record Stats(Cache shapes, Cache tads, Memory memory, long clients) {
  /**
   * One of the pool's two caches.
   *
   * @param bytes payload: 8 per word of a shape, and each offset table once
   * @param evictions entries dropped to make room
   */
  public record Cache(long entries, long bytes, long peakEntries, long peakBytes, long hits,
      long misses, long evictions) {
    private static Cache read(LongBuffer in) {
      return new Cache(in.get(), in.get(), in.get(), in.get(), in.get(), in.get(), in.get());
    }
  }

  /**
   * The pool's memory.
   *
   * @param usedBytes entries, tables and index
   * @param heldBytes the part of that which workers' handles keep from eviction
   */
  public record Memory(long usedBytes, long limitBytes, long heldBytes) {}

  static Stats read(LongBuffer in) {
    return new Stats(
        Cache.read(in), Cache.read(in), new Memory(in.get(), in.get(), in.get()), in.get());
  }
}
