package shapecache;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The native library loads in any number of class loaders, and wherever the host allows it. */
class LoadingTest extends DaemonFixture {
  @TempDir Path dir;

  /**
   * Uses every native class, and closes all that it opens. Keeps a pin, and returns its address.
   */
  public static final class Job implements Callable<Long> {
    private static TadRef pin;
    private static LongBuffer pinnedOffsets;

    public Job() {}

    @Override
    public Long call() {
      Shape matrix = Shape.dense(DType.FLOAT32, 4, 3);
      try (Client client = Client.builder().strict(true).deadline(TestDaemon.PATIENCE).connect();
           TadRef rows = client.getOrCreateTad(matrix, 1)) {
        if (rows.offsets().get(3) != 9) {
          throw new AssertionError("a wrong offset");
        }
        try {
          client.getOrCreateTad(matrix, 2);
          throw new AssertionError("a matrix has no axis 2");
        } catch (ShapeCacheException ofThisLoader) {
          pin = rows.pin();
          pinnedOffsets = pin.offsets();
          return pin.pin().address();
        }
      }
    }
  }

  private static URL locationOf(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation();
  }

  private static URLClassLoader newLoader() {
    return new URLClassLoader(new URL[] {locationOf(Client.class), locationOf(Job.class)}, null);
  }

  private static Object runJobAndClose(URLClassLoader loader) throws Exception {
    try (loader) {
      Object job = loader.loadClass(Job.class.getName()).getConstructor().newInstance();
      return ((Callable<?>) job).call();
    }
  }

  private static List<String> mappedLibraries() throws IOException {
    try (Stream<String> mappings = Files.lines(Path.of("/proc/self/maps"))) {
      return mappings.filter(line -> line.contains("libshapecache_jni"))
          .map(line -> line.substring(line.indexOf('/')))
          .distinct()
          .toList();
    }
  }

  static final class JobsInTurn {
    public static void main(String[] args) throws Exception {
      URLClassLoader first = newLoader();
      runJobAndClose(first);
      WeakReference<ClassLoader> loaderOfTheLibrary = new WeakReference<>(first);
      first = null;
      TestDaemon.await("the loader of the library is collected", () -> {
        System.gc();
        return loaderOfTheLibrary.refersTo(null);
      });

      long warmKib = 0;
      for (int job = 1; job <= 1100; job++) {
        runJobAndClose(newLoader());
        if (job == 300) {
          warmKib = Jvm.statusKib("VmHWM");
        }
      }
      assertEquals(1, mappedLibraries().size());
      long growthMib = (Jvm.statusKib("VmHWM") - warmKib) >> 10;
      assertTrue(growthMib < 64, "the last 800 jobs took " + growthMib + " MiB more");
    }
  }

  /** Prints the library's file. */
  static final class JobsAtOnce {
    public static void main(String[] args) throws Exception {
      ExecutorService threads = Executors.newCachedThreadPool();
      Callable<Object> job = () -> runJobAndClose(newLoader());
      List<Future<Object>> results = threads.invokeAll(Collections.nCopies(4, job));
      threads.shutdown();
      Set<Object> pins = new HashSet<>();
      for (Future<Object> result : results) {
        pins.add(result.get());
      }
      assertEquals(1, pins.size());
      System.out.print(mappedLibraries());
    }
  }

  /** Prints why the library does not load. */
  static final class FailingJob {
    public static void main(String[] args) {
      try {
        new Job().call();
      } catch (UnsatisfiedLinkError error) {
        System.out.print(error.getMessage());
      }
    }
  }

  /** A JVM whose temporary directory is mounted with {@code option}, for that JVM alone. */
  private Jvm jvmWithTemporaryDirectory(String option) throws Exception {
    Path temporary = Files.createDirectories(dir.resolve("temporary"));
    // In a user namespace, root could not reach a checkout in another user's closed home.
    boolean root = System.getProperty("user.name").equals("root");
    List<String> launcher = List.of("unshare", root ? "-m" : "-mr", "sh", "-ec",
        "mount -t tmpfs -o " + option + " none \"$0\"; exec \"$@\"", temporary.toString());
    List<String> probe = new ArrayList<>(launcher);
    probe.add("true");
    assumeTrue(new ProcessBuilder(probe).start().waitFor() == 0, "this user cannot mount");
    return new Jvm(daemon).under(launcher).option("-Djava.io.tmpdir=" + temporary);
  }

  @Test
  void elevenHundredClassLoadersRunInTurnInLevelMemory() throws Exception {
    new Jvm(daemon).option("-Xmx64m").run(JobsInTurn.class);
  }

  @Test
  void classLoadersThatStartAtOnceShareOneLibraryAndItsPins() throws Exception {
    new Jvm(daemon).run(JobsAtOnce.class);
  }

  @ParameterizedTest
  @CsvSource({"rw", "noexec", "ro"})
  void theLibraryPathComesBeforeTheTemporaryDirectory(String option) throws Exception {
    Path library = dir.toRealPath().resolve("libshapecache_jni.so");
    String resource = "linux-" + System.getProperty("os.arch") + "/" + library.getFileName();
    try (InputStream bundled = Client.class.getResourceAsStream(resource)) {
      Files.copy(bundled, library);
    }

    Jvm jvm = jvmWithTemporaryDirectory(option).option("-Djava.library.path=" + dir);

    String output = jvm.run(JobsAtOnce.class);
    assertTrue(output.endsWith(List.of(library).toString()), output);
  }

  @Test
  void aLibraryOfAnotherBuildIsPassedOverAndNamed() throws Exception {
    Path stale = Files.writeString(dir.resolve("libshapecache_jni.so"), "another build");
    String path = "-Djava.library.path=" + dir;

    new Jvm(daemon).option(path).run(JobsAtOnce.class);
    String message = new Jvm(daemon)
                         .option(path)
                         .option("-Djava.io.tmpdir=" + dir.resolve("absent"))
                         .run(FailingJob.class);
    assertTrue(message.contains(stale + " is unusable: it differs"), message);
  }

  @ParameterizedTest
  @CsvSource({"noexec, noexec", "ro, Read-only file system"})
  void anUnusableTemporaryDirectoryIsNamedWithTheRemedy(String option, String cause)
      throws Exception {
    String message = jvmWithTemporaryDirectory(option).run(FailingJob.class);

    for (String part : List.of(cause, dir.toString(), "java.io.tmpdir", "java.library.path")) {
      assertTrue(message.contains(part), message);
    }
  }
}
