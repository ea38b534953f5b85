package shapecache;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static shapecache.Checks.assertFails;
import static shapecache.Checks.assertHolds;
import static shapecache.DType.FLOAT32;
import static shapecache.ShapeCacheException.Code.EXHAUSTED;

import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** No use after close crashes the JVM or shows recycled bytes, and nothing is held for ever. */
class LifetimeTest extends DaemonFixture {
  private static final Shape MATRIX = Shape.dense(FLOAT32, 4, 3);

  private void collectUntilHandlesAre(long count) {
    TestDaemon.await("the client has " + count + " handles", () -> {
      System.gc();
      return client.localStats().handles() <= count;
    });
    assertEquals(count, client.localStats().handles());
  }

  @Test
  void closeLetsGoAtOnceAndLaterCallsThrow() {
    ShapeRef shape = client.getOrCreate(MATRIX);
    TadRef rows = client.getOrCreateTad(MATRIX, 1);
    ShapeRef row = rows.shape();
    row.close();
    assertEquals(3, row.toShape().length());
    assertEquals(2, client.localStats().handles());

    for (int i = 0; i < 2; i++) {
      shape.close();
      rows.close();
      assertEquals(0, client.localStats().handles());
    }
    client.close();

    for (Executable call : List.<Executable>of(shape::words, shape::address, shape::pin, row::words,
             rows::shape, rows::offsets,
             ()
                 -> rows.offset(0),
             ()
                 -> rows.copyOffsets(0, new long[1], 0, 1),
             rows::address, rows::pin, client::stats, () -> client.getOrCreate(MATRIX))) {
      assertTrue(assertThrows(IllegalStateException.class, call).getMessage().contains("closed"));
    }
  }

  @Test
  void whatIsGarbageLetsGo() {
    client.getOrCreate(MATRIX);
    try (TadRef rows = client.getOrCreateTad(MATRIX, 1)) {
      rows.offsets().slice();
    }
    collectUntilHandlesAre(0);
  }

  @Test
  void aSliceAloneHoldsItsEntryThroughChurnAndTheDaemonsDeath() {
    LongBuffer extents;
    LongBuffer offsets;
    Shape dropped = Shape.dense(FLOAT32, 5);
    try (ShapeRef shape = client.getOrCreate(MATRIX);
         TadRef rows = client.getOrCreateTad(MATRIX, 1);
         ShapeRef control = client.getOrCreate(dropped)) {
      extents = shape.words().slice(1, 2).duplicate();
      offsets = rows.offsets().position(1).slice().asReadOnlyBuffer();
      control.words();
    }
    collectUntilHandlesAre(2);

    daemon.churn();
    assertFalse(client.exists(dropped));
    assertTrue(client.exists(MATRIX) && client.existsTad(MATRIX, 1));
    daemon.kill();
    client.close();
    System.gc();

    assertHolds(extents, 4, 3);
    assertHolds(offsets, 3, 6, 9);
  }

  @Test
  void anOffsetOrACopyHoldsNothing() {
    try (TadRef rows = client.getOrCreateTad(MATRIX, 1)) {
      rows.offset(3);
      rows.copyOffsets(0, new long[4], 0, 4);
    }
    assertEquals(0, client.localStats().handles());
  }

  private LongBuffer offsetsOfRows(long rows, long width) {
    try (TadRef pack = client.getOrCreateTad(Shape.dense(FLOAT32, rows, width), 1)) {
      return pack.offsets();
    }
  }

  @Test
  void aLaterViewOfOneTableOutlivesTheEarlierOnes() {
    List<LongBuffer> earlier = new ArrayList<>(List.of(offsetsOfRows(3, 7), offsetsOfRows(4, 7)));
    LongBuffer shorter = offsetsOfRows(3, 7);
    earlier.clear();
    collectUntilHandlesAre(1);

    daemon.churn();

    assertHolds(shorter, 0, 7, 14);
  }

  @Test
  void viewsThatAreKeptFillThePoolAndStayRightUntilTheyAreDropped() {
    int rows = 1 << 15;
    List<LongBuffer> kept = new ArrayList<>();
    assertFails(EXHAUSTED, "no room", () -> {
      while (true) {
        kept.add(offsetsOfRows(rows, 2 + kept.size()));
      }
    });
    for (int i = 0; i < kept.size(); i++) {
      assertEquals((rows - 1L) * (2 + i), kept.get(i).get(rows - 1));
    }

    kept.clear();

    assertEquals(1000, offsetsOfRows(rows, 1000).get(1));
  }

  @Test
  void closeMayRaceWithUse() throws Exception {
    ExecutorService other = Executors.newSingleThreadExecutor();
    for (int round = 1; round <= 300; round++) {
      long width = round;
      Client racing = daemon.connect();
      TadRef rows = racing.getOrCreateTad(Shape.dense(FLOAT32, 1000, width), 1);
      CountDownLatch started = new CountDownLatch(1);
      Future<?> reader = other.submit(() -> assertThrows(IllegalStateException.class, () -> {
        started.countDown();
        while (true) {
          assertEquals(999 * width, rows.offsets().get(999));
          racing.getOrCreate(rows.shape().toShape()).close();
        }
      }));
      started.await();
      racing.close();
      rows.close();
      reader.get();
    }
    other.shutdown();
  }
}
