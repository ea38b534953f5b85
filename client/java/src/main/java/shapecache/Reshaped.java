package shapecache;

/**
 * The interned result of a reshape. If it needs a copy, {@code shape} is that of the dense copy.
 */
public record Reshaped(ShapeRef shape, boolean needsCopy) implements AutoCloseable {
  /** Closes {@link #shape}. */
  @Override
  public void close() {
    shape.close();
  }
}
