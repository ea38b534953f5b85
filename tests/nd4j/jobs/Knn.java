package jobs;

import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.util.Random;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.reduce3.EuclideanDistance;
import org.nd4j.linalg.factory.Nd4j;

/** Finds a query's nearest neighbour among 50,000 rows of 16, which grow by 10 with each query. */
final class Knn implements Job {
  private static final int WIDTH = 16;
  private static final int GROWTH = 10;

  private final INDArray index;
  private final INDArray distances;
  private long rows = 50_000;

  Knn(int steps) {
    long most = rows + (long) GROWTH * steps;
    index = Data.uniform(new Random(1), most, WIDTH);
    distances = Nd4j.create(DataType.FLOAT, most);
  }

  @Override
  public void step(Random random, Digest digest) {
    rows += GROWTH;
    INDArray result = distances.get(interval(0, rows));
    INDArray known = index.get(interval(0, rows), all());
    Nd4j.exec(new EuclideanDistance(known, Data.uniform(random, WIDTH), result, 1));
    long nearest = Nd4j.argMin(result).getLong(0);
    digest.add(nearest);
    digest.add(result.getDouble(nearest));
    digest.add(result.getDouble(rows - 1));
  }
}
