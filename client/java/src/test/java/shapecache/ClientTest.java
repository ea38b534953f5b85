package shapecache;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static shapecache.Checks.assertFails;
import static shapecache.Checks.assertHolds;
import static shapecache.Checks.longs;
import static shapecache.DType.FLOAT32;
import static shapecache.ShapeCacheException.Code.EXHAUSTED;
import static shapecache.ShapeCacheException.Code.INVALID_ARGUMENT;
import static shapecache.ShapeCacheException.Code.UNAVAILABLE;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.LongBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;

class ClientTest extends DaemonFixture {
  private static final Shape CUBE = Shape.dense(FLOAT32, 2, 3, 4);

  @Test
  void aBatchKeepsItsOrderAndItsHandlesAreCounted() {
    List<Shape> shapes = LongStream.range(1, 2500).mapToObj(n -> Shape.dense(FLOAT32, n)).toList();
    ByteArrayOutputStream report = new ByteArrayOutputStream();

    List<ShapeRef> handles = client.getOrCreateBatch(shapes);
    client.printHandles(new PrintStream(report));

    assertEquals(shapes, handles.stream().map(ShapeRef::toShape).toList());
    assertTrue(report.toString().startsWith("live shared handles: 2499\n"), report.toString());
    handles.forEach(ShapeRef::close);
    assertEquals(0, client.localStats().handles());
    assertEquals(List.of(), client.getOrCreateTadBatch(List.of()));
  }

  @Test
  void oneKeyIsOneReadOnlyEntry() {
    assertFalse(client.exists(CUBE));
    try (ShapeRef first = client.getOrCreate(CUBE); ShapeRef second = client.getOrCreate(CUBE)) {
      assertTrue(client.exists(CUBE) && first.isShared());
      assertEquals(first.address(), second.address());
      assertEquals(CUBE, first.toShape());
      assertEquals(CUBE.id(), first.id());
      assertHolds(first.words(), 3, 2, 3, 4, 12, 4, 1, 8192, 1, 99);
      assertTrue(first.words().isDirect());
      assertThrows(ReadOnlyBufferException.class, () -> first.words().put(0, 1));
    }
  }

  @Test
  void aPackHasItsShapeOffsetsAndDims() {
    try (TadRef pack = client.getOrCreateTad(CUBE, -1, 0);
         TadRef same = client.getOrCreateTad(CUBE, 0, 2, 2)) {
      assertHolds(pack.shape().words(), 2, 2, 4, 12, 1, 8192, 0, 99);
      assertHolds(pack.offsets(), 0, 4, 8);
      assertHolds(pack.offsets(1, 2), 4, 8);
      assertThrows(IndexOutOfBoundsException.class, () -> pack.offsets(1, 3));
      assertThrows(IndexOutOfBoundsException.class, () -> pack.offsets(-1, 1));
      assertEquals(3, pack.count());
      assertArrayEquals(longs(0, 2), pack.dims());
      assertTrue(pack.isShared() && !pack.keepDims());
      assertEquals(pack.address(), same.address());
      assertEquals(pack.id(), same.id());
      assertTrue(client.existsTad(CUBE, 0, 2));
      assertFalse(client.existsTad(CUBE, longs(0, 2), true));

      try (TadRef kept = client.getOrCreateTad(CUBE, longs(0, 2), true)) {
        assertArrayEquals(longs(2, 1, 4), kept.shape().toShape().extents());
        assertTrue(kept.keepDims());
        assertNotEquals(pack.id(), kept.id());
      }
    }
    try (TadRef none = client.getOrCreateTad(Shape.dense(FLOAT32, 0, 3), 1)) {
      assertHolds(none.offsets());
    }
  }

  @Test
  void offsetsAreReadSinglyOrCopiedWithinBounds() {
    try (TadRef rows = client.getOrCreateTad(CUBE, 2)) {
      long[] target = {-1, -1, -1, -1};
      rows.copyOffsets(4, target, 1, 2);
      rows.copyOffsets(6, target, 4, 0);
      assertEquals(20, rows.offset(5));

      for (Executable call : List.<Executable>of(()
                                                     -> rows.offset(-1),
               ()
                   -> rows.offset(6),
               ()
                   -> rows.copyOffsets(-1, target, 0, 1),
               ()
                   -> rows.copyOffsets(5, target, 0, 2),
               ()
                   -> rows.copyOffsets(0, target, -1, 1),
               () -> rows.copyOffsets(0, target, 3, 2), () -> rows.copyOffsets(1, target, 1, -1))) {
        assertThrows(IndexOutOfBoundsException.class, call);
      }
      assertThrows(NullPointerException.class, () -> rows.copyOffsets(0, null, 0, 0));
      assertArrayEquals(longs(-1, 16, 20, -1), target);
    }
  }

  @Test
  void reshapeSaysWhetherItNeedsACopy() {
    try (Reshaped view = client.reshape(CUBE, -1, 4);
         Reshaped copy = client.reshape(CUBE, longs(6, 4), Order.F)) {
      assertFalse(view.needsCopy());
      assertHolds(view.shape().words(), 2, 6, 4, 4, 1, 8192 | Shape.COPY_OFFSET_INPUT_0, 1, 99);
      assertTrue(copy.needsCopy());
      assertHolds(copy.shape().words(), 2, 6, 4, 1, 6, 8192 | Shape.NEEDS_COPY, 1, 102);
    }
  }

  @Test
  void statsCountRequests() {
    for (int i = 0; i < 4; i++) {
      client.getOrCreate(CUBE).close();
    }
    assertEquals(new Stats.Cache(1, 80, 1, 80, 3, 1, 0), client.stats().shapes());
    try (TadRef pack = client.getOrCreateTad(CUBE, 2)) {
      long bytes = 8 * pack.count();
      Stats stats = client.stats();
      assertEquals(new Stats.Cache(1, bytes, 1, bytes, 0, 1, 0), stats.tads());
      assertEquals(4 << 20, stats.memory().limitBytes());
      assertTrue(stats.memory().usedBytes() > stats.memory().heldBytes());
      assertEquals(new LocalStats(true, 3, 2, new LocalStats.Fallbacks(0, 0, 0, 0), 1, 1, 0, 0),
          client.localStats());
    }
    TestDaemon.await("one client is left", () -> client.stats().clients() == 1);
  }

  @Test
  void errorsCarryTheirCodeAndCause() {
    assertFails(INVALID_ARGUMENT, "axis 3", () -> client.getOrCreateTad(CUBE, 3));
    assertFails(INVALID_ARGUMENT, "24", () -> client.reshape(CUBE, 5, 5));
    assertFails(INVALID_ARGUMENT, "deadline", () -> Client.builder().deadline(Duration.ZERO));
    assertFails(EXHAUSTED, "", () -> client.getOrCreateTad(Shape.dense(FLOAT32, 1 << 20, 2), 1));
    assertThrows(NullPointerException.class, () -> client.getOrCreateTad(CUBE, (long[]) null));
    Path absent = daemon.runtimeDir().resolve("absent");
    assertFails(UNAVAILABLE, absent.toString(),
        () -> Client.builder().runtimeDir(absent).strict(true).connect());
  }

  @Test
  @Timeout(60)
  void anAsyncMissIsPrivateAtOnceAndSharedLater() throws InterruptedException {
    try (Client async = daemon.options().asyncMisses(true).connect();
         TadRef first = async.getOrCreateTad(CUBE, 1, 2)) {
      assertFalse(first.isShared());
      assertHolds(first.offsets(), 0, 12);
      assertEquals(1, async.localStats().asyncCopies());
      while (!client.existsTad(CUBE, 1, 2)) {
        Thread.sleep(1);
      }
      try (TadRef later = async.getOrCreateTad(CUBE, 1, 2)) {
        assertTrue(later.isShared());
      }
    }
  }

  @Test
  void withoutADaemonAnswersArePrivateCopies() {
    daemon.kill();
    try (Client alone = daemon.options().connect();
         TadRef pack = alone.getOrCreateTad(CUBE, 1, 2)) {
      assertFalse(pack.isShared() || pack.shape().isShared() || alone.localStats().attached());
      assertHolds(pack.offsets(), 0, 12);
      assertEquals(new LocalStats.Fallbacks(1, 0, 0, 0), alone.localStats().fallbacks());
      assertFails(UNAVAILABLE, "", alone::stats);
    }
  }

  @Test
  void warningsGoToLogging() {
    Logger logger = Logger.getLogger("shapecache");
    List<String> warnings = new ArrayList<>();
    logger.setFilter(entry -> !warnings.add(entry.getLevel() + " " + entry.getMessage()));
    daemon.kill();
    try (Client alone = daemon.options().connect()) {
      alone.getOrCreate(CUBE).close();
    } finally {
      logger.setFilter(null);
    }
    assertEquals(1, warnings.size());
    assertTrue(warnings.get(0).startsWith("WARNING shapecache: cannot reach the daemon"));
  }

  @Test
  void theLargestTableIsReadInParts() {
    long count = 1 << 28;
    try (Client lenient = daemon.options().connect();
         TadRef rows = lenient.getOrCreateTad(Shape.dense(FLOAT32, count, 3), 1)) {
      assertFails(INVALID_ARGUMENT, "offsets(first, count)", rows::offsets);
      LongBuffer tail = rows.offsets(1, count - 1);
      assertEquals(3, tail.get(0));
      assertEquals(3 * (count - 1), tail.get(tail.limit() - 1));
      assertHolds(rows.offsets(0, 2), 0, 3);
      assertEquals(3 * (count - 1), rows.offset(count - 1));
    }
  }

  @Test
  void aPinKeepsItsAddressAcrossClientsAndRestarts() throws IOException {
    // Pins last as long as the JVM, so no other test uses this shape.
    Shape shape = Shape.dense(DType.UINT16, 3, 17);
    TadRef pinned;
    try (TadRef rows = client.getOrCreateTad(shape, 1)) {
      client.close();
      pinned = rows.pin();
    }
    pinned.close();
    daemon.kill();
    daemon.start();

    try (Client next = daemon.connect(); TadRef rows = next.getOrCreateTad(shape, -1);
         ShapeRef row = next.getOrCreate(Shape.dense(DType.UINT16, 17))) {
      assertNotEquals(pinned.address(), rows.address());
      assertEquals(pinned.address(), rows.pin().address());
      assertEquals(pinned.shape().address(), row.pin().address());
      assertHolds(pinned.offsets(), 0, 17, 34);
    }
  }
}
