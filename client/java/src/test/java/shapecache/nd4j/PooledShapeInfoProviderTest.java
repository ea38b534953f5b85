package shapecache.nd4j;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertIterableEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import shapecache.Client;
import shapecache.Stats;
import shapecache.TestDaemon;

class PooledShapeInfoProviderTest {
  /** A JVM that runs {@link Workload} on pooled shapes, and keeps them until it is closed. */
  private static final class Worker implements AutoCloseable {
    final Process process;
    final List<String> output;

    Worker(TestDaemon daemon, Path dir) throws IOException {
      Path results = dir.resolve("results");
      ProcessBuilder command =
          new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
              "-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path"),
              "-Dshapeinfoprovider=" + PooledShapeInfoProvider.class.getName(),
              Workload.class.getName(), results.toString());
      command.environment().put("SHAPECACHE_RUNTIME_DIR", daemon.runtimeDir().toString());
      process = command.directory(dir.toFile()).redirectErrorStream(true).start();
      StringBuilder log = new StringBuilder();
      boolean done = process.inputReader()
                         .lines()
                         .peek(line -> log.append(line).append('\n'))
                         .anyMatch(Workload.DONE::equals);
      assertTrue(done, log::toString);
      output = Files.readAllLines(results);
    }

    @Override
    public void close() throws IOException {
      process.getOutputStream().close();
      assertEquals(0, process.onExit().join().exitValue());
    }
  }

  @Test
  void twoJvmsShareShapesAndComputeWhatAPlainNd4jDoes(@TempDir Path dir) throws IOException {
    List<String> expected = Workload.results();
    try (TestDaemon daemon = new TestDaemon(dir, "64MiB"); Client client = daemon.connect();
         Worker first = new Worker(daemon, dir)) {
      Stats.Cache alone = client.stats().shapes();
      try (Worker second = new Worker(daemon, dir)) {
        for (Worker worker : List.of(first, second)) {
          assertIterableEquals(expected, worker.output.subList(1, worker.output.size()));
        }
        String place = first.output.get(0);
        assertTrue(place.startsWith("r--s"), place);
        assertEquals(place, second.output.get(0));

        Stats.Cache both = client.stats().shapes();
        assertTrue(alone.entries() > 1000, alone.toString());
        assertEquals(alone.entries(), both.entries());
        assertEquals(alone.misses(), both.misses());
      }
    }
  }
}
