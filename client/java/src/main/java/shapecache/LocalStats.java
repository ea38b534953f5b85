package shapecache;

import java.nio.LongBuffer;

/**
 * One client, as it sees itself.
 *
 * @param attached connected to a daemon, as far as the client has noticed
 * @param hits requests answered from shared memory, with no round trip
 * @param misses all other requests: answered by the daemon, or with a private copy
 * @param attachments daemons attached to so far
 * @param handles shared handles that are open, or that a view still holds
 * @param privateCacheBytes private copies kept for reuse
 * @param oldArenaBytes pools of dead daemons that handles keep in memory
 * @param asyncCopies misses that did not wait, which are not fallbacks
 */
public record LocalStats(boolean attached, long hits, long misses, Fallbacks fallbacks,
    long attachments, long handles, long privateCacheBytes, long oldArenaBytes, long asyncCopies) {
  /** With no asynchronous copies. */
  public LocalStats(boolean attached, long hits, long misses, Fallbacks fallbacks, long attachments,
      long handles, long privateCacheBytes, long oldArenaBytes) {
    this(attached, hits, misses, fallbacks, attachments, handles, privateCacheBytes, oldArenaBytes,
        0);
  }

  /**
   * Requests that were answered with a private copy, by reason.
   *
   * @param unavailable no daemon, or one that refused this client
   * @param timeout the daemon did not answer within the deadline
   * @param exhausted the pool had no room
   * @param handles the client had as many shared handles as the daemon allows
   */
  public record Fallbacks(long unavailable, long timeout, long exhausted, long handles) {
    public long total() {
      return unavailable + timeout + exhausted + handles;
    }
  }

  static LocalStats read(LongBuffer in) {
    return new LocalStats(in.get() != 0, in.get(), in.get(),
        new Fallbacks(in.get(), in.get(), in.get(), in.get()), in.get(), in.get(), in.get(),
        in.get(), in.get());
  }
}
