package shapecache;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongFunction;

/**
 * Owns the native side of a client or a handle.
 *
 * <p>Invariant: the native object is deleted only after its last user. The users are this owner,
 * until it is closed or unreachable; each call in progress; and each view, until it is unreachable.
 */
final class Peer {
  private static final Cleaner CLEANER = Cleaner.create();

  /** Apart from the owner, so that cleaning actions do not keep the owner reachable. */
  private static final class Users {
    final long address;
    private final AtomicInteger count = new AtomicInteger(1);

    Users(long address) {
      this.address = address;
    }

    /** False if the object has been deleted. */
    boolean add() {
      return count.getAndUpdate(users -> users == 0 ? 0 : users + 1) != 0;
    }

    void remove() {
      if (count.decrementAndGet() == 0) {
        NativeClient.delete(address);
      }
    }
  }

  private final String kind;
  private final Users users;
  private final Cleaner.Cleanable ownership;
  private volatile boolean closed;

  /** {@code kind} names the public class, for messages. */
  Peer(String kind, long address) {
    this.kind = kind;
    users = new Users(address);
    ownership = CLEANER.register(this, users::remove);
  }

  /** Runs {@code call} on the native object, which outlives the call even if closed meanwhile. */
  <T> T use(LongFunction<T> call) {
    if (closed || !users.add()) {
      throw new IllegalStateException("this " + kind + " is closed");
    }
    try {
      return call.apply(users.address);
    } finally {
      users.remove();
      Reference.reachabilityFence(this);
    }
  }

  /** A read-only view that keeps the native object alive. {@code wrap} makes a new JNI buffer. */
  LongBuffer view(LongFunction<ByteBuffer> wrap) {
    return use(address -> {
      // A slice, duplicate or typed view of a direct buffer refers to the first buffer of its
      // family, not to the one that it was made from. So that is the one to watch.
      ByteBuffer root = wrap.apply(address);
      users.add();
      CLEANER.register(root, users::remove);
      return root.order(ByteOrder.nativeOrder()).asLongBuffer().asReadOnlyBuffer();
    });
  }

  /** Idempotent. */
  void close() {
    closed = true;
    ownership.clean();
  }
}
