package jobs;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.exception.ND4JIllegalStateException;
import org.nd4j.linalg.factory.Nd4j;

/** Less usual things that programs do with ND4J. The first argument names one. */
public final class Habits {
  private Habits() {}

  public static void main(String[] arguments) throws Exception {
    Main.haltOnAnyException();
    switch (arguments[0]) {
      case "store":
        readLater(rowOffsets());
        break;
      case "store-in-callback":
        storeInCallback();
        break;
      case "idle":
        idle();
        break;
      case "load-twice":
        loadTwice(arguments[1]);
        break;
      case "load-library":
        System.load(arguments[1]);
        break;
      case "load-class":
        Class.forName(arguments[1]);
        break;
      default:
        throw new IllegalArgumentException("there is no habit named " + arguments[0]);
    }
  }

  private static DataBuffer rowOffsets() {
    return Nd4j.getExecutioner()
        .getTADManager()
        .getTADOnlyShapeInfo(Nd4j.ones(100, 7), 1)
        .getSecond();
  }

  private static void readLater(DataBuffer offsets) {
    for (int rows = 2; rows < 200; rows++) {
      Nd4j.ones(rows, 7).argMax(1);
    }
    System.out.println("offset " + offsets.getLong(99));
  }

  /** Asks for a TAD buffer in the middle of a shuffle, and keeps it. */
  private static void storeInCallback() {
    DataBuffer[] stored = {null};
    @SuppressWarnings("serial")
    Random callback = new Random(1) {
      @Override
      protected int next(int bits) {
        stored[0] = rowOffsets();
        return super.next(bits);
      }
    };
    Nd4j.shuffle(Nd4j.ones(5, 5), callback, 1);
    readLater(stored[0]);
  }

  /** Leaves threads that have worked, some idle and some ended, until standard input ends. */
  private static void idle() throws InterruptedException, ExecutionException, IOException {
    Runnable work = () -> {
      new Operations().step(new Random(1), new Digest());
      List<INDArray> unequal = List.of(Nd4j.ones(4, 3), Nd4j.ones(5, 3));
      try {
        Nd4j.shuffle(unequal, new Random(1), 1);
      } catch (ND4JIllegalStateException refusedAfterTwoPacks) {
        System.out.println("refused");
      }
    };
    ExecutorService pool = Executors.newFixedThreadPool(3);
    for (int i = 0; i < 3; i++) {
      pool.submit(work).get();
      Thread thread = new Thread(work);
      thread.start();
      thread.join();
    }
    System.out.println("idle");
    System.in.readAllBytes();
    pool.shutdown();
  }

  /** Runs knn in this class loader, in another with its own ND4J, and in this one again. */
  private static void loadTwice(String cacheDirectory) throws Exception {
    Main.main(new String[] {"knn:10"});
    List<URL> urls = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
      urls.add(Path.of(entry).toUri().toURL());
    }
    // The JVM gives a native library to one class loader only, so the other needs its own files.
    System.setProperty("org.bytedeco.javacpp.cachedir", cacheDirectory);
    ClassLoader own = Thread.currentThread().getContextClassLoader();
    ClassLoader other = new NamelessLoader(urls.toArray(new URL[0]));
    Thread.currentThread().setContextClassLoader(other);
    other.loadClass(Main.class.getName())
        .getMethod("main", String[].class)
        .invoke(null, (Object) new String[] {"knn:20"});
    Thread.currentThread().setContextClassLoader(own);
    Main.main(new String[] {"knn:30"});
  }
}
