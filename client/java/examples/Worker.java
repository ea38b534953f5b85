import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;
import shapecache.Client;
import shapecache.DType;
import shapecache.Shape;
import shapecache.ShapeRef;

/**
 * Holds the dense float32 shape whose extents are its arguments, until its input ends. Prints the
 * shape's id, whether it is shared, and its words.
 */
final class Worker {
  private Worker() {}

  public static void main(String[] args) throws IOException {
    long[] extents = Arrays.stream(args).mapToLong(Long::parseLong).toArray();
    try (Client client = Client.builder().name("java-worker").strict(true).connect();
         ShapeRef shape = client.getOrCreate(Shape.dense(DType.FLOAT32, extents))) {
      LongBuffer words = shape.words();
      String text = IntStream.range(0, words.limit())
                        .mapToObj(i -> Long.toString(words.get(i)))
                        .collect(joining(","));
      System.out.println(shape.id() + " " + shape.isShared() + " " + text);
      System.in.transferTo(OutputStream.nullOutputStream());
    }
  }
}
