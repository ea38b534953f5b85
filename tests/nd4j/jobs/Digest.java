package jobs;

import org.nd4j.linalg.api.ndarray.INDArray;

/** A hash of results, which changes with any bit of their shapes and values. */
public final class Digest {
  private long hash;

  public void add(long value) {
    hash = Long.rotateLeft((hash ^ value) * 0x9e3779b97f4a7c15L, 29) + 1;
  }

  public void add(double value) {
    add(Double.doubleToRawLongBits(value));
  }

  public void add(INDArray... arrays) {
    for (INDArray array : arrays) {
      for (long extent : array.shape()) {
        add(extent);
      }
      if (array.isEmpty()) {
        continue;
      }
      INDArray dense = array.dup('c');
      for (long i = 0; i < dense.length(); i++) {
        add(dense.data().getDouble(i));
      }
      if (dense.closeable()) {
        dense.close();
      }
    }
  }

  @Override
  public String toString() {
    return Long.toHexString(hash);
  }
}
