package shapecache.nd4j;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static shapecache.Checks.contents;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumSet;
import org.bytedeco.javacpp.IntPointer;
import org.bytedeco.javacpp.LongPointer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.shape.TadPack;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOps;
import org.nd4j.nativeblas.NativeOpsHolder;
import org.nd4j.nativeblas.OpaqueTadPack;
import shapecache.Client;
import shapecache.Shape;
import shapecache.ShapeCacheException;
import shapecache.TadRef;
import shapecache.TestDaemon;
import shapecache.nd4j.Differences.Row;

/** Our builders and packs against the real ND4J. */
class Nd4jComparisonTest {
  private static final int CASES = 20_000;

  private final Differences differences = new Differences();

  @Test
  void everyDifferenceIsAKnownOne(@TempDir Path dir) throws IOException {
    RandomArrays random = new RandomArrays(Long.getLong("seed", 1));
    try (TestDaemon daemon = new TestDaemon(dir, "64MiB"); Client client = daemon.connect()) {
      for (int i = 0; i < CASES; i++) {
        RandomArrays.Case next = random.next();
        INDArray array = next.array();
        long[] words = array.shapeInfoDataBuffer().asLong();
        assertArrayEquals(differences.ofArray(next.kind(), next.ours()), words,
            () -> next.kind() + " " + next.ours() + " is " + Arrays.toString(words) + " in ND4J");
        if (array.ordering() == 'a') {
          assertThrows(ShapeCacheException.class, () -> Shape.ofWords(words));
        } else {
          comparePack(client, array, Shape.ofWords(words), random.dims(array.rank()));
        }
      }
    }
    System.out.println("Differences from ND4J in " + CASES + " cases: " + differences.counts);
    assertEquals(EnumSet.allOf(Row.class), differences.counts.keySet());
  }

  private void comparePack(Client client, INDArray array, Shape input, int[] dims) {
    String request = input + " along " + Arrays.toString(dims);
    try (TadRef ours = client.getOrCreateTad(input, Arrays.stream(dims).asLongStream().toArray())) {
      if (ours.count() == 0) {
        assertEquals(0, countOfSubTensors(array, dims), request);
        differences.count(Row.NO_SUB_TENSORS);
        return;
      }
      TadPack theirs = Nd4j.getExecutioner().tadShapeInfoAndOffsets(array, dims);
      long[] words = theirs.getTadShapeInfo().asLong();
      assertArrayEquals(differences.ofTad(input, ours), words,
          () -> request + " is " + Arrays.toString(words) + " in ND4J");
      assertArrayEquals(contents(ours.offsets()), theirs.getTadOffsets().asLong(), request);
    }
  }

  /** Asks libnd4j itself: with no sub-tensors, ND4J's Java side reads uninitialised words. */
  private static long countOfSubTensors(INDArray array, int[] dims) {
    NativeOps libnd4j = NativeOpsHolder.getInstance().getDeviceNativeOps();
    OpaqueTadPack pack =
        libnd4j.tadOnlyShapeInfo((LongPointer) array.shapeInfoDataBuffer().addressPointer(),
            new IntPointer(dims), dims.length);
    long count = libnd4j.getNumberOfTads(pack);
    libnd4j.deleteTadPack(pack);
    return count;
  }
}
