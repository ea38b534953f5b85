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
  /** Null for a pin, which lasts as long as the process. */
  private final Cleaner.Cleanable ownership;
  private volatile boolean closed;

  /** {@code kind} names the public class, for messages. */
  Peer(String kind, long address) {
    this(kind, address, true);
  }

  private Peer(String kind, long address, boolean owned) {
    this.kind = kind;
    object = new NativeObject(address);
    ownership = owned ? CLEANER.register(this, object::release) : null;
  }

  /**
   * A peer that must not be closed. The cleaner knows nothing of it or of its views, since it would
   * keep alive a class loader that has one in a static field.
   */
  static Peer ofPin(long address) {
    return new Peer("pin", address, false);
  }

  boolean isPin() {
    return ownership == null;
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
    return use(address -> isPin() ? Views.ofPin(data, length) : Views.of(object, data, length));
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
