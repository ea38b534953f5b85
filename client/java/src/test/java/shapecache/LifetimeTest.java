package shapecache;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static shapecache.Checks.assertHolds;
import static shapecache.DType.FLOAT32;

import java.nio.LongBuffer;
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
             rows::shape, rows::offsets, rows::address, rows::pin, client::stats,
             () -> client.getOrCreate(MATRIX))) {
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
