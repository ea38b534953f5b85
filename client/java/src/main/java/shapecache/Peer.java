package shapecache;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.LongBuffer;
import java.util.function.LongFunction;

/** The native side of an open client or handle. It closes by itself once it is garbage. */
final class Peer {
  /** The binding's one cleaner, since each has a thread. */
  static final Cleaner CLEANER = Cleaner.create();

  private final String kind;
  private final NativeObject object;
  private final Cleaner.Cleanable ownership;
  private volatile boolean closed;

  /** {@code kind} names the public class, for messages. */
  Peer(String kind, long address) {
    this.kind = kind;
    object = new NativeObject(address);
    ownership = CLEANER.register(this, object::release);
  }

  /** Runs {@code call} on the native object, which outlives the call even if closed meanwhile. */
  <T> T use(LongFunction<T> call) {
    if (closed || !object.tryRetain()) {
      throw new IllegalStateException("this " + kind + " is closed");
    }
    try {
      return call.apply(object.address);
    } finally {
      object.release();
      Reference.reachabilityFence(this);
    }
  }

  /** A read-only view of {@code length} longs that this handle holds at {@code data}. */
  LongBuffer view(long data, int length) {
    return use(address -> Views.of(object, data, length));
  }

  /** May be called again, and from any thread. */
  void close() {
    if (closed) {
      return;
    }
    closed = true;
    if (object.viewed() && object.tryRetain()) {
      try {
        LingeringHandles.add(object);
      } finally {
        object.release();
      }
    }
    ownership.clean();
  }
}
