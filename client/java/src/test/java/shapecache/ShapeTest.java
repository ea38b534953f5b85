package shapecache;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static shapecache.Checks.assertFails;
import static shapecache.Checks.longs;
import static shapecache.DType.FLOAT32;
import static shapecache.ShapeCacheException.Code.INVALID_ARGUMENT;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import shapecache.Shape.Strides;

class ShapeTest {
  private static final Shape MATRIX = Shape.dense(FLOAT32, 2, 3);

  private static void assertWords(Shape shape, long... expected) {
    assertArrayEquals(expected, shape.words());
  }

  @Test
  void buildersGiveLibnd4jsWords() {
    assertWords(MATRIX, 2, 2, 3, 3, 1, 8192, 1, 99);
    assertWords(Shape.dense(FLOAT32, longs(2, 3), Order.F), 2, 2, 3, 1, 2, 8192, 1, 102);
    assertWords(Shape.dense(FLOAT32), 0, 0, 1, 8192, 1, 99);
    assertWords(Shape.strided(FLOAT32, longs(4, 3), longs(1, 4)), 2, 4, 3, 1, 4, 8192, 1, 102);
    assertWords(
        Shape.strided(FLOAT32, longs(4, 3), longs(1, 4), Order.C), 2, 4, 3, 1, 4, 8192, 0, 99);
    assertWords(Shape.empty(FLOAT32), 0, 0, 1, 8200, 1, 99);
    assertWords(Shape.empty(FLOAT32, longs(2, 3), Order.F), 2, 2, 3, 0, 0, 8200, 1, 102);

    Shape.Padded padded = Shape.padded(FLOAT32, longs(2, 3), longs(1, 2), Order.C);
    assertWords(padded.shape(), 2, 2, 3, 5, 1, 8192 | Shape.VIEW, 0, 99);
    assertEquals(15, padded.allocationLength());
  }

  @Test
  void shapesDeriveFromOthers() {
    Shape gaps = Shape.strided(FLOAT32, longs(2, 3), longs(8, 1));
    assertWords(gaps.withDType(DType.INT8, Strides.KEEP), 2, 2, 3, 8, 1, 32768, 0, 99);
    assertWords(gaps.withDType(DType.INT8, Strides.DENSE), 2, 2, 3, 3, 1, 32768, 1, 99);
    assertWords(gaps.withOrder(Order.F, Strides.KEEP), 2, 2, 3, 8, 1, 8192, 0, 102);
    assertWords(gaps.withOrder(Order.F, Strides.DENSE), 2, 2, 3, 1, 2, 8192, 1, 102);
    assertWords(gaps.withFlags(Shape.VIEW), 2, 2, 3, 8, 1, 8192 | Shape.VIEW, 0, 99);
    assertWords(gaps.subArray(0), 1, 2, 8, 8192, 8, 99);
    assertEquals(Shape.dense(FLOAT32), Shape.ofWords(0, 8193, 1, 99).canonical());
  }

  @Test
  void queriesReadTheWords() {
    Shape shape = Shape.ofWords(2, 2, 3, 2, 4, 16384, 2, 102);
    assertEquals(2, shape.rank());
    assertArrayEquals(longs(2, 3), shape.extents());
    assertArrayEquals(longs(2, 4), shape.strides());
    assertEquals(DType.FLOAT64, shape.dtype());
    assertEquals(List.of(16384L, 2L, 6L, 11L),
        List.of(shape.extras(), shape.ews(), shape.length(), shape.allocationLength()));
    assertEquals(List.of(Order.F, Order.C), List.of(shape.order(), MATRIX.order()));
    assertFalse(shape.isContiguous() || shape.isEmpty());
    assertTrue(MATRIX.isContiguous() && Shape.empty(FLOAT32).isEmpty());
    assertEquals("float32[2, 3] strides=[3, 1] order=c ews=1", MATRIX.toString());
    assertArrayEquals(longs(), Shape.dense(FLOAT32).strides());
  }

  @Test
  void aShapeIsAnImmutableValue() {
    long[] words = MATRIX.words();
    Shape same = Shape.ofWords(words);
    words[1] = 7;
    assertEquals(Shape.dense(FLOAT32, 2, 3), MATRIX);
    assertEquals(MATRIX, same);
    assertEquals(MATRIX.hashCode(), same.hashCode());
    assertEquals(MATRIX.id(), same.id());
    assertNotEquals(MATRIX, Shape.ofWords(words));
    assertNotEquals(MATRIX.id(), Shape.ofWords(words).id());
  }

  @Test
  void everyDTypeIsTheLibrarysOwn() {
    for (DType dtype : DType.values()) {
      assertEquals(dtype, DType.parse(dtype.name()));
      assertEquals(dtype, Shape.dense(dtype, 2).dtype());
      assertTrue(Shape.dense(dtype).toString().startsWith(dtype.name().toLowerCase(Locale.ROOT)));
    }
    assertEquals(DType.INT64, DType.parse("LONG"));
  }

  @Test
  void badInputNamesItsCause() {
    assertFails(INVALID_ARGUMENT, "-3", () -> Shape.dense(FLOAT32, 2, -3));
    assertFails(INVALID_ARGUMENT, "33", () -> Shape.dense(FLOAT32, new long[33]));
    assertFails(INVALID_ARGUMENT, "stride", () -> Shape.strided(FLOAT32, longs(2, 3), longs(1)));
    assertFails(INVALID_ARGUMENT, "word", () -> Shape.ofWords());
    assertFails(INVALID_ARGUMENT, "complex", () -> DType.parse("complex"));
    assertThrows(NullPointerException.class, () -> Shape.ofWords((long[]) null));
    assertThrows(NullPointerException.class, () -> Shape.strided(FLOAT32, null, null));
  }

  @Test
  void theNativeLibraryExportsOnlyItsJniNames() throws Exception {
    String name = "linux-" + System.getProperty("os.arch") + "/libshapecache_jni.so";
    String file = Path.of(Shape.class.getResource(name).toURI()).toString();
    Process nm = new ProcessBuilder("nm", "-D", "--defined-only", "-j", file).start();
    List<String> symbols = nm.inputReader().lines().toList();
    assertTrue(symbols.contains("Java_shapecache_NativeClient_connect"));
    assertEquals(
        List.of(), symbols.stream().filter(s -> !s.startsWith("Java_shapecache_")).toList());
  }
}
