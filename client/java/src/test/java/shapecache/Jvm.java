package shapecache;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Runs a test class's main method as a worker of a daemon, in a JVM of its own. */
final class Jvm {
  private final TestDaemon daemon;
  private final List<String> command = new ArrayList<>(List.of(
      Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-XX:TieredStopAtLevel=1",
      "-XX:+UseSerialGC", "-cp", System.getProperty("java.class.path")));

  Jvm(TestDaemon daemon) {
    this.daemon = daemon;
  }

  /** For the worker: its daemon is in the environment. */
  static Client.Builder options() {
    return Client.builder().deadline(TestDaemon.PATIENCE);
  }

  /** For the worker: one of its sizes in /proc/self/status. */
  static long statusKib(String field) throws IOException {
    for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
      if (line.startsWith(field + ":")) {
        return Long.parseLong(line.replaceAll("\\D", ""));
      }
    }
    throw new AssertionError("/proc/self/status has no " + field);
  }

  Jvm option(String option) {
    command.add(option);
    return this;
  }

  /** Starts the JVM through {@code launcher}, a command that executes its further arguments. */
  Jvm under(List<String> launcher) {
    command.addAll(0, launcher);
    return this;
  }

  /** Returns the output of the worker, which must succeed. */
  String run(Class<?> main, String... args) throws IOException, InterruptedException {
    Path output = daemon.runtimeDir().resolveSibling("output");
    ProcessBuilder builder = new ProcessBuilder(new ArrayList<>(command));
    builder.command().add(main.getName());
    builder.command().addAll(List.of(args));
    builder.environment().put("SHAPECACHE_RUNTIME_DIR", daemon.runtimeDir().toString());
    Process worker = builder.redirectErrorStream(true).redirectOutput(output.toFile()).start();
    worker.waitFor(TestDaemon.PATIENCE.toSeconds(), TimeUnit.SECONDS);
    int status = worker.destroyForcibly().waitFor();
    String text = Files.readString(output);
    assertEquals(0, status, text);
    return text;
  }
}
