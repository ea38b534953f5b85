package jobs;

import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.impl.broadcast.bool.BroadcastGreaterThan;
import org.nd4j.linalg.api.ops.impl.indexaccum.FirstIndex;
import org.nd4j.linalg.api.ops.impl.reduce3.ManhattanDistance;
import org.nd4j.linalg.api.ops.impl.scalar.ScalarAdd;
import org.nd4j.linalg.api.ops.impl.scatter.ScatterUpdate;
import org.nd4j.linalg.api.ops.impl.transforms.any.IsMax;
import org.nd4j.linalg.factory.Broadcast;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.conditions.Conditions;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Applies each of many operations to a dense, an f-order, a permuted and a sliced array. */
final class Operations implements Job {
  /** Each takes an array of rank 3, which it may change. */
  private static final Map<String, Function<INDArray, INDArray[]>> ALL = new LinkedHashMap<>();
  /** A stock ND4J ends the JVM if one of these gets an empty array. */
  private static final Set<String> CRASH_IF_EMPTY =
      Set.of("sort", "scatterUpdate", "isMax", "gather", "onehot");

  static {
    add("sum", x -> x.sum(1));
    add("mean", x -> x.mean(0, 2));
    add("max", x -> x.max(true, 2));
    add("norm1", x -> x.norm1(0));
    add("sum of all", x -> x.sum());
    add("variance", x -> x.var(1));
    add("deviation", x -> x.std(0, 1));
    add("argMax", x -> x.argMax(1));
    add("argMin", x -> Nd4j.argMin(x, 0, 2));
    add("firstIndex", x -> Nd4j.exec(new FirstIndex(x, Conditions.greaterThan(4), 2)));
    add("distance", x -> Nd4j.exec(new ManhattanDistance(x, x.mul(2), 2)));
    add("all distances", x -> Transforms.allManhattanDistances(matrix(x), matrix(x).add(1), 1));
    add("broadcast add", x -> Broadcast.add(x, line(x, 1), x.like(), 1));
    add("broadcast multiply", x -> Broadcast.mul(x, x.sum(1), x.like(), 0, 2));
    add("broadcast compare",
        x
        -> Nd4j.exec(
            new BroadcastGreaterThan(x, line(x, 2), Nd4j.create(DataType.BOOL, x.shape()), 2)));
    add("row vector", x -> matrix(x).addRowVector(line(x, 2)));
    add("column vector", x -> matrix(x).mulColumnVector(line(x, 1).reshape(-1, 1)));
    add("scalar along an axis", Operations::addScalars);
    add("tensorAlongDimension", x -> x.tensorAlongDimension(x.size(1) - 1, 0, 2));
    add("vectorAlongDimension", x -> x.vectorAlongDimension(3, 1));
    add("pullRows", x -> Nd4j.pullRows(matrix(x), 1, new int[] {1, 0, 1}));
    add("sort", x -> Nd4j.sort(x, 1, true));
    add("shuffle", x -> {
      Nd4j.shuffle(x, new Random(1), 1, 2);
      return x;
    });
    add("scatterUpdate", Operations::scatter);
    add("cumsum", x -> x.cumsum(1));
    add("stack", x -> Nd4j.stack(2, x, x.mul(2)));
    add("concat", x -> Nd4j.concat(1, x, x));
    add("isMax", x -> Nd4j.exec(new IsMax(x, Nd4j.create(DataType.BOOL, x.shape()), 1))[0]);
    ALL.put("tear", x -> Nd4j.tear(x, 1, 2));
    ALL.put("sortWithIndices", x -> Nd4j.sortWithIndices(matrix(x).dup(), 1, true));
    ALL.put("softmax", x -> custom("softmax", List.of(x), 1));
    ALL.put("unstack", x -> custom("unstack", List.of(x), 1));
    ALL.put("reverse", x -> custom("reverse", List.of(x), 1));
    ALL.put("gather", x -> custom("gather", List.of(x, Nd4j.createFromArray(1, 0, 1)), 1));
    ALL.put("onehot", x -> custom("onehot", List.of(x.dup('c')), 1, 10));
    ALL.put("top_k", x -> custom("top_k", List.of(x), 2));
    ALL.put("standardize", x -> custom("standardize", List.of(x), 2));
    ALL.put("nth_element", x -> custom("nth_element", List.of(x, Nd4j.scalar(1))));
    ALL.put("matrix_band_part", x -> custom("matrix_band_part", List.of(squares(x)), 1, 1));
    // These ask for packs on libnd4j's own threads too.
    ALL.put("qr", x -> custom("qr", List.of(squares(x))));
    ALL.put("lu", x -> custom("lu", List.of(squares(x))));
    ALL.put("segment_max",
        x -> custom("segment_max", List.of(x, Nd4j.arange(x.size(0)).castTo(DataType.INT32))));
  }

  private static void add(String name, Function<INDArray, INDArray> operation) {
    ALL.put(name, x -> new INDArray[] {operation.apply(x)});
  }

  private static INDArray[] custom(String name, List<INDArray> inputs, int... integers) {
    return Nd4j.exec(DynamicCustomOp.builder(name)
                         .addInputs(inputs.toArray(INDArray[] ::new))
                         .addIntegerArguments(integers)
                         .build());
  }

  private static INDArray matrix(INDArray x) {
    return x.tensorAlongDimension(1, 1, 2);
  }

  private static INDArray line(INDArray x, int axis) {
    return Nd4j.arange(x.size(axis)).castTo(DataType.FLOAT);
  }

  private static INDArray squares(INDArray x) {
    return x.dup('c').get(all(), interval(0, 3), interval(0, 3)).add(Nd4j.eye(3).mul(30));
  }

  private static INDArray addScalars(INDArray x) {
    ScalarAdd add = new ScalarAdd(x, line(x, 0), x.like(), 0);
    add.setDimension(1, 2);
    return Nd4j.exec(add);
  }

  @SuppressWarnings("deprecation")
  private static INDArray scatter(INDArray x) {
    INDArray updates = Nd4j.ones(DataType.FLOAT, 2, x.size(1), x.size(2));
    Nd4j.scatterUpdate(ScatterUpdate.UpdateOp.ADD, x, Nd4j.createFromArray(2, 0), updates, 1, 2);
    return x;
  }

  private static List<INDArray> layouts(Random random) {
    long a = Job.between(random, 3, 24);
    long b = Job.between(random, 3, 24);
    long c = Job.between(random, 3, 24);
    return List.of(Data.digits(random, a, b, c), Data.digits(random, a, b, c).dup('f'),
        Data.digits(random, c, a, b).permute(1, 2, 0),
        Data.digits(random, a + 1, 2 * b, c + 2)
            .get(interval(1, a + 1), interval(0, 2, 2 * b), interval(1, c + 1)));
  }

  @Override
  public void step(Random random, Digest digest) {
    ALL.values().forEach(operation -> layouts(random).forEach(x -> digest.add(operation.apply(x))));
  }

  /** A step with an empty array. ND4J refuses many of the operations, and must still do so. */
  static void stepWithEmpty(Random random, Digest digest) {
    ALL.forEach((name, operation) -> {
      INDArray empty = Nd4j.create(DataType.FLOAT, 3, 0, Job.between(random, 3, 24));
      try {
        digest.add(CRASH_IF_EMPTY.contains(name) ? new INDArray[0] : operation.apply(empty));
      } catch (RuntimeException refusal) {
        digest.add(refusal.getClass().getName().hashCode());
      }
    });
  }
}
