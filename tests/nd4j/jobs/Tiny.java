package jobs;

import java.util.Random;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Does the cheapest operations that use a TAD pack, 2,000 of each a step, on one small array. */
final class Tiny implements Job {
  private final INDArray matrix = Data.digits(new Random(1), 8, 8);
  private final INDArray sums = matrix.sum(1);

  @Override
  public void step(Random random, Digest digest) {
    for (int i = 0; i < 2000; i++) {
      digest.add(matrix.tensorAlongDimension(i % 8, 1).offset());
      matrix.sum(sums, 1);
    }
    digest.add(sums);
  }
}
