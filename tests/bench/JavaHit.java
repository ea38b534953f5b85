import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ConcurrentHashMap;
import shapecache.Client;
import shapecache.DType;
import shapecache.Shape;
import shapecache.ShapeRef;

/**
 * Times a Java hit beside a lookup of the same Shape in a ConcurrentHashMap.
 *
 * <p>Arguments: a daemon's directory, a file of requests, and the repetitions. Each line of the
 * file is a dtype, the extents and the strides. Prints the CPU nanoseconds per request of both
 * sides, one line for each repetition. The map holds the very objects that it is asked for, its
 * best case.
 */
public final class JavaHit {
  private static final int WARM_UP_TURNS = 5;
  private static long sink;

  private JavaHit() {}

  public static void main(String[] arguments) throws IOException {
    ConcurrentHashMap<String, Shape> parsed = new ConcurrentHashMap<>();
    List<String> lines = Files.readAllLines(Path.of(arguments[1]));
    Shape[] requests = lines.stream()
                           .map(line -> parsed.computeIfAbsent(line, JavaHit::parse))
                           .toArray(Shape[] ::new);
    ConcurrentHashMap<Shape, Shape> map = new ConcurrentHashMap<>();
    parsed.values().forEach(shape -> map.put(shape, shape));

    try (
        Client client = Client.builder().runtimeDir(Path.of(arguments[0])).strict(true).connect()) {
      for (int turn = -WARM_UP_TURNS; turn < Integer.parseInt(arguments[2]); ++turn) {
        double ours = nanoseconds(() -> replay(client, requests)) / requests.length;
        double peer = nanoseconds(() -> replay(map, requests)) / requests.length;
        if (turn >= 0) {
          System.out.println(ours + " " + peer);
        }
      }
    }
  }

  private static void replay(Client client, Shape[] requests) {
    for (Shape request : requests) {
      try (ShapeRef shape = client.getOrCreate(request)) {
        sink += shape.address();
      }
    }
  }

  private static void replay(ConcurrentHashMap<Shape, Shape> map, Shape[] requests) {
    for (Shape request : requests) {
      sink += map.get(request).rank();
    }
  }

  private static double nanoseconds(Runnable work) {
    long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    work.run();
    return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start;
  }

  private static Shape parse(String line) {
    String[] fields = line.split(" ");
    long[] numbers = Arrays.stream(fields).skip(1).mapToLong(Long::parseLong).toArray();
    int rank = numbers.length / 2;
    return Shape.strided(DType.valueOf(fields[0].toUpperCase(Locale.ROOT)),
        Arrays.copyOfRange(numbers, 0, rank), Arrays.copyOfRange(numbers, rank, 2 * rank));
  }
}
