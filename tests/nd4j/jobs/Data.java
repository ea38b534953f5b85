package jobs;

import java.util.Arrays;
import java.util.Random;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Random float32 arrays in c order. */
final class Data {
  private Data() {}

  static INDArray uniform(Random random, long... shape) {
    float[] values = new float[length(shape)];
    for (int i = 0; i < values.length; i++) {
      values[i] = random.nextFloat();
    }
    return Nd4j.create(values, shape, 'c');
  }

  /** Whole numbers from 1 to 9, whose sums are the same however threads share them out. */
  static INDArray digits(Random random, long... shape) {
    float[] values = new float[length(shape)];
    for (int i = 0; i < values.length; i++) {
      values[i] = Job.between(random, 1, 9);
    }
    return Nd4j.create(values, shape, 'c');
  }

  private static int length(long[] shape) {
    return Math.toIntExact(Arrays.stream(shape).reduce(1, Math::multiplyExact));
  }
}
