package shapecache;

import java.nio.charset.StandardCharsets;

/** A request that failed. The message names the cause. */
public final class ShapeCacheException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Why it failed. In the order of the C API's codes, which start at 1. */
  public enum Code {
    /** The request is wrong, and would be wrong anywhere. */
    INVALID_ARGUMENT,
    /** No daemon answered in time. */
    UNAVAILABLE,
    /** The pool is full of held entries, or a stated cap is reached. */
    EXHAUSTED,
    /** The library and the daemon share no protocol version. */
    INCOMPATIBLE,
    /** This user may not use the daemon, or this call. */
    PERMISSION_DENIED,
  }

  private final Code code;

  ShapeCacheException(Code code, String message) {
    super(message);
    this.code = code;
  }

  /** Called from bridge.cc. */
  private ShapeCacheException(int code, byte[] message) {
    this(Code.values()[code - 1], new String(message, StandardCharsets.UTF_8));
  }

  public Code code() {
    return code;
  }
}
