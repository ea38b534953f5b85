package shapecache.nd4j;

import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;
import static org.nd4j.linalg.indexing.NDArrayIndex.point;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;
import org.nd4j.serde.binary.BinarySerde;

/** ND4J operations of every family, on arrays and views. As a program, it is one worker JVM. */
final class Workload {
  static final String DONE = "done";

  private Workload() {}

  /** Writes where a shape buffer lies, and the results, to a file. Then waits for end of input. */
  public static void main(String[] args) throws IOException {
    List<String> lines = results();
    lines.add(0, place(Nd4j.create(3, 4, 5).shapeInfoDataBuffer().addressPointer().address()));
    Files.write(Path.of(args[0]), lines);
    System.out.println(DONE);
    System.in.transferTo(OutputStream.nullOutputStream());
  }

  /** The words and values of each operation's result, and the words of many seeded arrays. */
  static List<String> results() {
    INDArray dense = Nd4j.arange(60).castTo(DataType.DOUBLE).reshape(3, 4, 5);
    INDArray wide = Nd4j.arange(120).castTo(DataType.DOUBLE).reshape(3, 8, 5);
    List<String> lines = new ArrayList<>();
    for (INDArray input : List.of(dense, dense.dup('f'), dense.reshape(5, 3, 4).permute(1, 2, 0),
             wide.get(all(), interval(1, 2, 8), all()))) {
      operate(input).forEach(result -> lines.add(describe(result)));
    }
    RandomArrays arrays = new RandomArrays(2);
    for (int i = 0; i < 2000; i++) {
      lines.add(words(arrays.next().array()));
    }
    return lines;
  }

  /** {@code x} is a [3, 4, 5] array of small integers, so that sums are exact in any order. */
  private static List<INDArray> operate(INDArray x) {
    INDArray matrix = x.slice(0);
    INDArray padded = Nd4j.factory().create(
        x.dataType(), x.shape(), new long[] {0, 1, 2}, new long[] {0, 0, 1}, 'c', null);
    return List.of(x.sum(1), x.sum(true, 0, 2), x.sum(), x.max(0), x.argMax(2), x.norm1(1, 2),
        x.var(1), x.cumsum(1), x.add(x).muli(2), x.sub(x.sum(true, 1)), x.gt(20),
        Transforms.tanh(x), x.dup('f'), x.castTo(DataType.INT64), x.reshape(6, 10), x.ravel(),
        x.dup().permutei(2, 0, 1), padded.assign(x), x.tensorAlongDimension(1, 0, 2),
        matrix.mmul(x.slice(1).transpose()), matrix.addRowVector(x.slice(1).getRow(2)),
        x.get(point(0), point(2), point(3)).add(1), x.repeat(1, 2), Nd4j.concat(1, x, x),
        Nd4j.stack(0, x, x), Nd4j.tile(x, 1, 2, 1), Nd4j.sort(x.dup(), 2, false),
        Nd4j.pullRows(matrix.dup(), 1, 3, 0), Transforms.allManhattanDistances(matrix, matrix, 1),
        Nd4j.nn().softmax(x, 2), BinarySerde.toArray(BinarySerde.toByteBuffer(x)),
        Nd4j.concat(0, Nd4j.create(x.dataType(), 0, 4, 5), x), gradient(x));
  }

  private static INDArray gradient(INDArray x) {
    SameDiff graph = SameDiff.create();
    SDVariable input = graph.var("x", x.dup());
    input.mul(input).sum().markAsLoss();
    return graph.calculateGradients(Map.of(), "x").get("x");
  }

  private static String words(INDArray array) {
    return Arrays.toString(array.shapeInfoDataBuffer().asLong());
  }

  private static String describe(INDArray array) {
    double[] values = array.isEmpty() ? new double[0] : array.dup('c').data().asDouble();
    return words(array) + " " + Arrays.toString(values);
  }

  /** The permissions and inode of the mapping that has {@code address}, and its file offset. */
  private static String place(long address) throws IOException {
    for (String line : Files.readAllLines(Path.of("/proc/self/maps"))) {
      String[] fields = line.split(" ");
      long[] range = Arrays.stream(fields[0].split("-"))
                         .mapToLong(s -> Long.parseUnsignedLong(s, 16))
                         .toArray();
      if (range[0] <= address && address < range[1]) {
        long offset = Long.parseLong(fields[2], 16) + address - range[0];
        return fields[1] + " inode " + fields[4] + " offset " + offset;
      }
    }
    throw new AssertionError("the shape buffer is in no mapping");
  }
}
