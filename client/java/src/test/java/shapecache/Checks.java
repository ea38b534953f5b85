package shapecache;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.LongBuffer;
import org.junit.jupiter.api.function.Executable;

public final class Checks {
  private Checks() {}

  static long[] longs(long... values) {
    return values;
  }

  public static long[] contents(LongBuffer buffer) {
    long[] values = new long[buffer.remaining()];
    buffer.duplicate().get(values);
    return values;
  }

  static void assertHolds(LongBuffer buffer, long... expected) {
    assertArrayEquals(expected, contents(buffer));
  }

  static void assertFails(ShapeCacheException.Code code, String mention, Executable call) {
    ShapeCacheException error = assertThrows(ShapeCacheException.class, call);
    assertEquals(code, error.code(), error.getMessage());
    assertTrue(error.getMessage().contains(mention), error.getMessage());
  }
}
