package shapecache;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * Counts the users of a C++ client or handle, and deletes it after the last one.
 *
 * <p>The users are its {@link Peer}, until that is closed or garbage; each call in progress; and
 * each buffer that {@link Views} has made over its memory, until that is garbage.
 */
final class NativeObject {
  final long address;
  private final AtomicInteger users = new AtomicInteger(1);
  private volatile boolean viewed;

  /** The caller is the first user. */
  NativeObject(long address) {
    this.address = address;
  }

  /** Adds a user. Returns false if the object has been deleted. */
  boolean tryRetain() {
    return users.getAndUpdate(count -> count == 0 ? 0 : count + 1) != 0;
  }

  /** Adds a buffer as a user. The caller must be a user. */
  void retainForView() {
    viewed = true;
    users.incrementAndGet();
  }

  /** Whether a buffer has ever been a user. */
  boolean viewed() {
    return viewed;
  }

  void release() {
    if (users.decrementAndGet() == 0) {
      if (viewed) {
        LingeringHandles.remove(this);
      }
      NativeClient.delete(address);
    }
  }
}
