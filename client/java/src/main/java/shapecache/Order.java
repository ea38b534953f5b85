package shapecache;

/** Which axis varies fastest in memory. */
public enum Order {
  /** The last. */
  C('c'),
  /** The first. */
  F('f');

  /** A shape's last word. */
  final int code;

  Order(int code) {
    this.code = code;
  }
}
