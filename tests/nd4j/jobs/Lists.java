package jobs;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;

/** Single operations over 1,000 arrays, of which no two have the same shape and strides. */
final class Lists implements Job {
  private static final int COUNT = 1000;

  @Override
  public void step(Random random, Digest digest) {
    int rows = Job.between(random, 20, 30);
    List<INDArray> matrices = new ArrayList<>();
    for (int width = 2; width < 2 + COUNT; width++) {
      matrices.add(Nd4j.arange(rows * width).reshape(rows, width));
    }
    Nd4j.shuffle(matrices, random, 1);
    INDArray[] corners = matrices.stream()
                             .map(m -> m.get(NDArrayIndex.all(), NDArrayIndex.interval(0, 2)))
                             .toArray(INDArray[] ::new);
    digest.add(Nd4j.stack(1, corners));
    digest.add(Nd4j.concat(1, matrices.toArray(INDArray[] ::new)));
  }
}
