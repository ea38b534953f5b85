package jobs;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Runs jobs, each given as NAME:STEPS, one after the other. It prints these lines:
 *
 * <pre>
 * progress NAME STEP RESIDENT_BYTES CPU_NANOSECONDS
 * result NAME DIGEST
 * </pre>
 *
 * With {@code -Devery=N} it reports progress every N steps. With {@code -Dpaced=true} it then waits
 * for a byte on standard input. With {@code -Dthreads=N}, each of N threads runs every job.
 */
public final class Main {
  private static final int EVERY = Integer.getInteger("every", Integer.MAX_VALUE);
  private static final boolean PACED = Boolean.getBoolean("paced");

  private Main() {}

  public static void main(String[] jobs) throws InterruptedException {
    haltOnAnyException();
    Nd4j.scalar(0); // ND4J's classes can deadlock if several threads initialise them.
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < Integer.getInteger("threads", 1); i++) {
      threads.add(new Thread(() -> List.of(jobs).forEach(Main::run)));
    }
    threads.forEach(Thread::start);
    for (Thread thread : threads) {
      thread.join();
    }
  }

  static void haltOnAnyException() {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
  }

  private static void run(String nameAndSteps) {
    String name = nameAndSteps.split(":")[0];
    int steps = Integer.parseInt(nameAndSteps.split(":")[1]);
    System.out.println(Job.run(name, steps, step -> {
      if (step % EVERY == 0) {
        report(name, step);
      }
    }));
  }

  private static void report(String name, int step) {
    var system =
        ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class);
    try {
      String status = Files.readString(Path.of("/proc/self/status"));
      long resident = 1024 * Long.parseLong(status.replaceAll("(?s).*VmRSS:\\s*(\\d+).*", "$1"));
      System.out.println(
          "progress " + name + " " + step + " " + resident + " " + system.getProcessCpuTime());
      if (PACED) {
        System.in.read();
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
