package shapecache;

import java.nio.LongBuffer;

/**
 * A handle to an interned shape. Its bytes never change or vanish while it is open: not on
 * eviction, nor when its client is closed or the daemon dies.
 *
 * <p>A handle that is never closed lets go once it is garbage.
 */
public final class ShapeRef implements AutoCloseable {
  private final Peer peer;
  private final boolean closeable;

  ShapeRef(Peer peer, boolean closeable) {
    this.peer = peer;
    this.closeable = closeable;
  }

  /**
   * A new read-only view of libnd4j's shapeInfo, with no copy. The view, and every buffer derived
   * from it, stays valid after {@link #close}: it holds the entry until it is garbage.
   */
  public LongBuffer words() {
    return peer.view(address(), peer.use(NativeClient::wordCount));
  }

  /** A copy on the Java heap, which holds nothing. */
  public Shape toShape() {
    return new Shape(peer.use(NativeClient::copyWords));
  }

  /** Where the words are, for native code to read while this handle is open. */
  public long address() {
    return peer.use(NativeClient::wordsAddress);
  }

  /** See {@link Shape#id}. */
  public String id() {
    return toShape().id();
  }

  /** False for a private copy, made because the pool could not answer. */
  public boolean isShared() {
    return peer.use(NativeClient::isShared);
  }

  /**
   * For code that keeps raw pointers and compares them: a handle whose {@link #address} is the one
   * address of this shape for the life of the process. Closing it does nothing.
   */
  public ShapeRef pin() {
    return peer.isPin() ? this : new ShapeRef(Peer.ofPin(peer.use(NativeClient::pin)), false);
  }

  /** Lets go of the entry. May be called again, and from any thread. */
  @Override
  public void close() {
    if (closeable) {
      peer.close();
    }
  }
}
