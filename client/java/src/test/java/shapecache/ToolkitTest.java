package shapecache;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Runs tests/data/cases/toolkit.txt, as the tests of C++, C and Python do. */
class ToolkitTest extends DaemonFixture {
  private static final String REFUSED = "refused: ";

  /** An operation and its arguments, which are counted from 1. */
  private record Step(String[] parts) {
    boolean has(int i) {
      return !says(i, "_");
    }

    boolean says(int i, String word) {
      return parts[i].equals(word);
    }

    long number(int i) {
      return Long.parseLong(parts[i]);
    }

    long[] list(int i) {
      return Arrays.stream(parts[i].split("[\\[\\],]"))
          .filter(value -> !value.isEmpty())
          .mapToLong(Long::parseLong)
          .toArray();
    }

    DType dtype() {
      return DType.parse(parts[1]);
    }

    Order order(int i) {
      return Order.valueOf(parts[i].toUpperCase(Locale.ROOT));
    }

    Shape.Strides strides() {
      return says(2, "dense") ? Shape.Strides.DENSE : Shape.Strides.KEEP;
    }
  }

  private final List<String> notes = new ArrayList<>();

  private Shape noting(Shape shape, String note) {
    notes.add("; " + note);
    return shape;
  }

  private Shape run(Shape shape, Step step) {
    switch (step.parts[0]) {
      case "dense":
        return Shape.dense(step.dtype(), step.list(2), step.order(3));
      case "strided":
        return step.has(4) ? Shape.strided(step.dtype(), step.list(2), step.list(3), step.order(4))
                           : Shape.strided(step.dtype(), step.list(2), step.list(3));
      case "empty":
        return Shape.empty(step.dtype(), step.list(2), step.order(3));
      case "words":
        return Shape.ofWords(step.list(1));
      case "padded":
        Shape.Padded padded = Shape.padded(step.dtype(), step.list(2), step.list(3), step.order(4));
        return noting(padded.shape(), "allocation " + padded.allocationLength());
      case "with_dtype":
        return shape.withDType(step.dtype(), step.strides());
      case "with_order":
        return shape.withOrder(step.order(1), step.strides());
      case "with_flags":
        return shape.withFlags(step.number(1));
      case "without_flags":
        return step.number(1) == -1 ? shape.withoutFlags() : shape.withoutFlags(step.number(1));
      case "sub_array":
        return shape.subArray(step.list(1));
      case "canonical":
        return shape.canonical();
      case "permute":
        return shape.permute(step.list(1));
      case "slice":
        return slice(shape, step);
      case "broadcast_to":
        return shape.broadcastTo(step.list(1));
      case "broadcast_with":
        return shape.broadcastWith(Shape.dense(DType.INT8, step.list(1)));
      case "squeeze":
        return step.has(1) ? shape.squeeze(step.list(1)) : shape.squeeze();
      case "expand_dims":
        return shape.expandDims(step.list(1));
      case "reduced":
        return step.says(2, "keep") ? shape.reduced(step.list(1), true)
                                    : shape.reduced(step.list(1));
      case "reshape":
        Shape.Reshaped reshaped =
            step.has(2) ? shape.reshape(step.list(1), step.order(2)) : shape.reshape(step.list(1));
        return noting(reshaped.shape(), reshaped.needsCopy() ? "copy" : "view");
      case "offset_of":
        return noting(shape, "at " + shape.offsetOf(step.list(1)));
      case "layout":
        return noting(shape, "status " + Shape.checkLayout(shape.words()));
      case "queries":
        return noting(shape,
            String.format("%s %s %s %s %s %s %s", shape.rank(), shape.length(),
                shape.allocationLength(), shape.isEmpty(), shape.isContiguous(),
                Shape.checkLayout(shape.words()), shape.id()));
      case "intern":
        return intern(shape);
      case "tad":
        return tad(new TadRequest(shape, step.list(1), step.says(2, "keep")));
      default:
        throw new AssertionError(step.parts[0]);
    }
  }

  private Shape slice(Shape shape, Step step) {
    boolean forward = step.number(4) > 0;
    long start = step.has(2) ? step.number(2) : forward ? Long.MIN_VALUE : Long.MAX_VALUE;
    long stop = step.has(3) ? step.number(3) : forward ? Long.MAX_VALUE : Long.MIN_VALUE;
    Shape.Sliced sliced = shape.slice(step.number(1), start, stop, step.number(4));
    return noting(sliced.shape(), "offset " + sliced.offset());
  }

  private Shape intern(Shape shape) {
    try (ShapeRef handle = client.getOrCreateBatch(List.of(shape)).get(0)) {
      assertTrue(handle.isShared());
      assertEquals(handle.id(), handle.pin().id());
      return handle.toShape();
    }
  }

  private Shape tad(TadRequest request) {
    try (TadRef pack = client.getOrCreateTadBatch(List.of(request)).get(0)) {
      assertTrue(pack.isShared());
      assertEquals(pack.id(), pack.pin().id());
      long[] offsets = LongStream.range(0, pack.count()).map(pack::offset).toArray();
      return noting(pack.shape().toShape(),
          String.format("of %s at %s = %s by %s", Arrays.toString(pack.input().extents()),
              Arrays.toString(offsets), Arrays.toString(pack.outerExtents()),
              Arrays.toString(pack.outerStrides())));
    }
  }

  private String outcome(String steps) {
    Shape shape = null;
    notes.clear();
    try {
      for (String step : steps.split(" \\| ")) {
        shape = run(shape, new Step(step.split(" ")));
      }
    } catch (ShapeCacheException error) {
      assertEquals(ShapeCacheException.Code.INVALID_ARGUMENT, error.code());
      return REFUSED + error.getMessage();
    }
    return shape + String.join("", notes);
  }

  @Test
  void javaGivesTheAnswersOfAllLanguages() throws IOException {
    List<String> lines =
        new ArrayList<>(Files.readAllLines(Path.of("../../tests/data/cases/toolkit.txt")));
    lines.removeIf(line -> line.isEmpty() || line.startsWith("#"));
    assertFalse(lines.isEmpty());
    for (String line : lines) {
      String[] sides = line.split(" => ");
      String outcome = outcome(sides[0]);
      if (sides[1].startsWith(REFUSED) && outcome.startsWith(REFUSED)) {
        assertTrue(outcome.contains(sides[1].substring(REFUSED.length())), line + ": " + outcome);
      } else {
        assertEquals(sides[1], outcome, sides[0]);
      }
    }
  }
}
