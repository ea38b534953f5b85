import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import shapecache.Client;
import shapecache.DType;
import shapecache.Shape;
import shapecache.ShapeRef;

/** As python_batch.py, from Java, after turns that warm the JVM up. */
public final class JavaBatch {
  private static final int BATCH = 1000;
  private static final int BATCHES_PER_TURN = 10;
  private static final int WARM_UP_TURNS = 5;

  private JavaBatch() {}

  public static void main(String[] arguments) {
    try (
        Client client = Client.builder().runtimeDir(Path.of(arguments[0])).strict(true).connect()) {
      for (int turn = 0; turn < WARM_UP_TURNS + Integer.parseInt(arguments[1]); ++turn) {
        double batched = 0;
        double single = 0;
        for (int batch = 0; batch < BATCHES_PER_TURN; ++batch) {
          List<Shape> first = shapes(DType.INT32, turn, batch);
          List<Shape> second = shapes(DType.INT64, turn, batch);
          long start = System.nanoTime();
          List<ShapeRef> together = client.getOrCreateBatch(first);
          long middle = System.nanoTime();
          List<ShapeRef> apart = second.stream().map(client::getOrCreate).toList();
          single += System.nanoTime() - middle;
          batched += middle - start;
          together.forEach(ShapeRef::close);
          apart.forEach(ShapeRef::close);
        }
        if (turn >= WARM_UP_TURNS) {
          System.out.println(
              batched / BATCH / BATCHES_PER_TURN + " " + single / BATCH / BATCHES_PER_TURN);
        }
      }
    }
  }

  private static List<Shape> shapes(DType dtype, int turn, int batch) {
    return IntStream.range(0, BATCH)
        .mapToObj(i -> Shape.dense(dtype, turn + 1, batch + 1, i + 1))
        .toList();
  }
}
