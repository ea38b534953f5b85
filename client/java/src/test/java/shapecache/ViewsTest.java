package shapecache;

import static java.util.concurrent.CompletableFuture.runAsync;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static shapecache.DType.FLOAT32;

import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A worker that takes views and drops them keeps getting shared answers, in level memory. Each runs
 * in a JVM whose young generation is so large that it hardly ever collects by itself.
 */
class ViewsTest {
  private static final Shape MATRIX = Shape.dense(FLOAT32, 4, 3);
  private static final int ROWS_PER_MIB = 1 << 17;

  @TempDir Path dir;

  enum Loop {
    ONE_PACK_A_MILLION_TIMES {
      @Override
      void run(Client client) {
        for (int i = 0; i < 1_000_000; i++) {
          try (TadRef rows = client.getOrCreateTad(MATRIX, 1)) {
            assertEquals(9, rows.offsets().get(3));
            assertEquals(3 * (i % 4), rows.offsets(i % 4, 1).get(0));
          }
        }
      }
    },
    ONE_SHAPE_A_MILLION_TIMES {
      @Override
      void run(Client client) {
        for (int i = 0; i < 1_000_000; i++) {
          try (ShapeRef shape = client.getOrCreate(MATRIX)) {
            assertEquals(4, shape.words().get(1));
          }
        }
      }
    },
    MORE_SHAPES_THAN_THE_CAP_ON_HANDLES {
      @Override
      void run(Client client) {
        for (int length = 1; length <= 70_000; length++) {
          try (ShapeRef shape = client.getOrCreate(Shape.dense(FLOAT32, length))) {
            assertEquals(length, shape.words().get(1));
          }
        }
      }
    },
    MORE_TABLES_THAN_FIT_THE_POOL_IN_FOUR_THREADS {
      @Override
      void run(Client client) {
        Executor newThread = task -> new Thread(task).start();
        IntStream.of(2, 202, 402, 602)
            .mapToObj(
                width -> runAsync(() -> readTables(client, width, 200, ROWS_PER_MIB), newThread))
            .toList()
            .forEach(CompletableFuture::join);
      }
    },
    MORE_TABLES_THAN_FIT_THE_POOL {
      @Override
      void run(Client client) {
        readTables(client, 2, 1200, ROWS_PER_MIB);
      }
    },
    TABLES_OF_HALF_THE_POOL {
      @Override
      void run(Client client) {
        readTables(client, 2, 4, 128 * ROWS_PER_MIB);
      }
    },
    ONLY_THE_SHAPES_OF_LARGE_PACKS {
      @Override
      void run(Client client) {
        for (int width = 2; width < 400; width++) {
          try (TadRef rows = client.getOrCreateTad(Shape.dense(FLOAT32, ROWS_PER_MIB, width), 1)) {
            assertEquals(width, rows.shape().words().get(1));
          }
        }
      }
    },
    MORE_CLIENTS_THAN_THE_DAEMON_TAKES {
      @Override
      void run(Client client) {
        for (int i = 0; i < 1100; i++) {
          try (Client next = Jvm.options().strict(true).connect();
               TadRef rows = next.getOrCreateTad(MATRIX, 1)) {
            assertEquals(9, rows.offsets().get(3));
          }
        }
      }
    },
    PRIVATE_TABLES_WITH_NO_DAEMON {
      @Override
      void run(Client client) {
        try (Client alone = Client.builder().runtimeDir(Path.of("absent")).connect()) {
          readTables(alone, 2, 1200, ROWS_PER_MIB);
        }
      }
    };

    abstract void run(Client client);

    /** Keeps one view throughout, which no collection may take away. */
    public static void main(String[] args) throws IOException {
      try (Client client = Jvm.options().strict(args[1].equals("strict")).connect()) {
        LongBuffer kept;
        try (TadRef rows = client.getOrCreateTad(Shape.dense(FLOAT32, 3, 5000), 1)) {
          kept = rows.offsets().slice(1, 2);
        }
        valueOf(args[0]).run(client);
        Checks.assertHolds(kept, 5000, 10_000);
        assertEquals(0, client.localStats().fallbacks().total());
      }
      // The pool, the young generation and the JVM itself.
      long peakMib = Jvm.statusKib("VmHWM") >> 10;
      assertTrue(peakMib < 600, "the peak resident size was " + peakMib + " MiB");
    }
  }

  private static void readTables(Client client, int firstWidth, int tables, long rows) {
    for (int width = firstWidth; width < firstWidth + tables; width++) {
      try (TadRef pack = client.getOrCreateTad(Shape.dense(FLOAT32, rows, width), 1)) {
        assertEquals((rows - 1) * width, pack.offsets().get((int) rows - 1));
      }
    }
  }

  /**
   * Loops over tables that fill most of the pool, with more of them than a thread has spare holds.
   */
  static final class OnlyHits {
    public static void main(String[] args) {
      try (Client client = Jvm.options().strict(true).connect()) {
        readTables(client, 2, 150, ROWS_PER_MIB);
        long before = collections();
        for (int round = 0; round < 3; round++) {
          readTables(client, 2, 150, ROWS_PER_MIB);
        }
        assertEquals(before, collections());
      }
    }
  }

  /** Sends its daemon a signal, and then mixes misses with dropped views of a large hit. */
  static final class BesideALostDaemon {
    private static int tries;

    public static void main(String[] args) throws Exception {
      try (Client client = Client.builder().connect()) {
        readTables(client, 2, 1, 2 * ROWS_PER_MIB);
        new ProcessBuilder("sh", "-c", "kill -$0 $1", args[0], args[1]).start().waitFor();
        TestDaemon.await("the daemon is missed", () -> {
          try (ShapeRef shape = client.getOrCreate(Shape.dense(FLOAT32, 2, ++tries))) {
            return !shape.isShared();
          }
        });
        long before = collections();
        for (int length = 1; length <= 10; length++) {
          readTables(client, 2, 1, 2 * ROWS_PER_MIB);
          client.getOrCreate(Shape.dense(FLOAT32, length)).close();
        }
        assertEquals(before, collections());
      }
    }
  }

  /** Keeps views of shapes that it first saw as the rows of large packs. */
  static final class KeptShapes {
    public static void main(String[] args) {
      List<LongBuffer> kept = new ArrayList<>();
      try (Client client = Jvm.options().strict(true).connect()) {
        for (int width = 2; width < 50; width++) {
          try (TadRef rows = client.getOrCreateTad(Shape.dense(FLOAT32, ROWS_PER_MIB, width), 1);
               ShapeRef row = client.getOrCreate(rows.shape().toShape())) {
            assertEquals(rows.shape().words(), row.words());
            kept.add(row.words());
          }
        }
      }
      assertEquals(49, kept.get(47).get(1));
    }
  }

  private static long collections() {
    return ManagementFactory.getGarbageCollectorMXBeans()
        .stream()
        .mapToLong(GarbageCollectorMXBean::getCollectionCount)
        .sum();
  }

  private static Jvm worker(TestDaemon daemon) {
    return new Jvm(daemon).option("-Xmn256m");
  }

  @ParameterizedTest
  @EnumSource
  void droppedViewsDoNotPileUp(Loop loop) throws Exception {
    try (TestDaemon daemon = new TestDaemon(dir, "256MiB")) {
      worker(daemon).run(Loop.class, loop.name(), "lenient");
    }
  }

  @Test
  void aStrictClientReadsOneKeyForEverWithoutAskingForACollection() throws Exception {
    try (TestDaemon daemon = new TestDaemon(dir, "256MiB")) {
      worker(daemon)
          .option("-XX:+DisableExplicitGC")
          .run(Loop.class, Loop.ONE_PACK_A_MILLION_TIMES.name(), "strict");
    }
  }

  @Test
  void aStrictClientReadsManyTablesThroughASmallPool() throws Exception {
    try (TestDaemon daemon = new TestDaemon(dir, "32MiB")) {
      worker(daemon).run(Loop.class, Loop.MORE_TABLES_THAN_FIT_THE_POOL.name(), "strict");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"STOP", "KILL"})
  void missesBesideAHungOrDeadDaemonCauseNoCollection(String signal) throws Exception {
    try (TestDaemon daemon = new TestDaemon(dir, "8MiB")) {
      worker(daemon).run(BesideALostDaemon.class, signal, Long.toString(daemon.pid()));
    }
  }

  @Test
  void aViewOfAShapeKeepsNoPackThatHasThatShape() throws Exception {
    try (TestDaemon daemon = new TestDaemon(dir, "8MiB")) {
      worker(daemon).run(KeptShapes.class);
    }
  }

  @Test
  void hitsCauseNoCollection() throws Exception {
    try (TestDaemon daemon = new TestDaemon(dir, "256MiB")) {
      worker(daemon).run(OnlyHits.class);
    }
  }
}
