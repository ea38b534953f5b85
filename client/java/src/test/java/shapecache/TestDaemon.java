package shapecache;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** A real shapecached of this build, in a directory of its own. */
public final class TestDaemon implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofMinutes(2);

  private final Path dir;
  private final String memoryLimit;
  private Process process;
  private long churned;

  public TestDaemon(Path dir, String memoryLimit) throws IOException {
    this.dir = dir;
    this.memoryLimit = memoryLimit;
    start();
  }

  /** Polls until {@code condition} holds. */
  static void await(String what, BooleanSupplier condition) {
    long end = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() > end) {
        throw new AssertionError("gave up waiting until " + what);
      }
      LockSupport.parkNanos(10_000_000);
    }
  }

  void start() throws IOException {
    String bin =
        Objects.requireNonNullElse(System.getenv("SHAPECACHE_BIN_DIR"), "build/release/bin");
    // Maven runs the tests in client/java. A relative path starts at the repository's root.
    Path program = Path.of("../..").resolve(bin).resolve("shapecached");
    Path log = dir.resolve("log");
    process =
        new ProcessBuilder(List.of(program.toString(), "--runtime-dir", runtimeDir().toString(),
                               "--memory-limit", memoryLimit, "--metrics-listen", "off"))
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    await("the daemon answers", () -> !process.isAlive() || answers());
    if (!process.isAlive()) {
      throw new AssertionError("the daemon exited: " + Files.readString(log));
    }
  }

  private boolean answers() {
    try {
      connect().close();
      return true;
    } catch (ShapeCacheException notYet) {
      return false;
    }
  }

  public Path runtimeDir() {
    return dir.resolve("run");
  }

  /** Options with a deadline that a loaded machine will not miss. */
  Client.Builder options() {
    return Client.builder().runtimeDir(runtimeDir()).deadline(PATIENCE);
  }

  public Client connect() {
    return options().strict(true).connect();
  }

  /** Interns new shapes and packs, so that whatever nobody holds is evicted and written over. */
  void churn() {
    try (Client client = connect()) {
      Stats before = client.stats();
      long shapes = before.shapes().evictions() + 2 * before.shapes().entries() + 1000;
      long packs = before.tads().evictions() + 2 * before.tads().entries() + 1000;
      for (Stats now = before; now.shapes().evictions() < shapes || now.tads().evictions() < packs;
           now = client.stats()) {
        for (int i = 0; i < 500; i++) {
          Shape shape = Shape.dense(DType.INT8, 64, 1000 + ++churned, 3);
          // Keys that are used only once would evict each other, and nothing older.
          client.getOrCreateTad(shape, 1, 2).close();
          client.getOrCreateTad(shape, 1, 2).close();
        }
      }
    }
  }

  long pid() {
    return process.pid();
  }

  void kill() {
    process.destroyForcibly().onExit().join();
  }

  @Override
  public void close() {
    kill();
  }
}
