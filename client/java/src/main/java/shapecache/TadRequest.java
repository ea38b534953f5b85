package shapecache;

import java.util.Objects;

/**
 * One item of {@link Client#getOrCreateTadBatch}: the arguments of {@link Client#getOrCreateTad}.
 */
public final class TadRequest {
  final Shape shape;
  final long[] dims;
  final boolean keepDims;

  public TadRequest(Shape shape, long... dims) {
    this(shape, dims, false);
  }

  public TadRequest(Shape shape, long[] dims, boolean keepDims) {
    this.shape = Objects.requireNonNull(shape);
    this.dims = dims.clone();
    this.keepDims = keepDims;
  }
}
