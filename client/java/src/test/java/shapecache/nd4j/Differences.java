package shapecache.nd4j;

import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.IntStream;
import shapecache.Order;
import shapecache.Shape;
import shapecache.TadRef;
import shapecache.nd4j.RandomArrays.Kind;

/**
 * The known ways in which ND4J 1.0.0-M2.1 differs from us: the rows for it in docs/shape-format.md.
 * Each turns our words into exactly ND4J's, so it excuses nothing else, and is counted where it
 * changes something.
 */
final class Differences {
  enum Row {
    FOUR_WORD_SCALAR,
    EWS_OF_EMPTY_ARRAY,
    STRIDES_OF_ROW_OR_COLUMN,
    ORDER_OF_VIEW,
    EWS_OF_ONE_ELEMENT,
    ORDER_A,
    TAD_ALONG_ALL_AXES,
    EMPTY_TAD,
    NO_SUB_TENSORS,
  }

  // Places of the last three words, from the end.
  private static final int EXTRAS = 3;
  private static final int EWS = 2;
  private static final int ORDER = 1;

  final Map<Row, Integer> counts = new EnumMap<>(Row.class);

  void count(Row row) {
    counts.merge(row, 1, Integer::sum);
  }

  /** ND4J's words for the array that we give the shape {@code ours}. */
  long[] ofArray(Kind kind, Shape ours) {
    long[] words = ours.words();
    if (ours.rank() == 0) {
      return change(Row.FOUR_WORD_SCALAR, words, new long[] {0, ours.extras(), 1, 'c'});
    }
    if (ours.isEmpty()) {
      return change(Row.EWS_OF_EMPTY_ARRAY, words, with(words, EWS, 0));
    }
    if (kind != Kind.DENSE) {
      return ofView(kind, ours);
    }
    if (ours.rank() == 2 && Arrays.stream(ours.extents()).anyMatch(extent -> extent == 1)) {
      Shape theirs = Shape.strided(ours.dtype(), ours.extents(), new long[] {1, 1}, ours.order());
      return change(Row.STRIDES_OF_ROW_OR_COLUMN, words, theirs.words());
    }
    return words;
  }

  private long[] ofView(Kind kind, Shape ours) {
    long[] strides = ours.strides();
    boolean ascend = IntStream.range(1, strides.length).allMatch(i -> strides[i - 1] <= strides[i]);
    long[] words = change(Row.ORDER_OF_VIEW, ours.words(),
        ours.withOrder(ascend ? Order.F : Order.C, Shape.Strides.KEEP).words());
    if (ours.length() == 1) {
      words = change(Row.EWS_OF_ONE_ELEMENT, words, with(words, EWS, strides[strides.length - 1]));
      if (kind == Kind.PERMUTED && Arrays.stream(strides).allMatch(stride -> stride == 1)) {
        words = change(Row.ORDER_A, words, with(words, ORDER, 'a'));
      }
    }
    return words;
  }

  /** ND4J's words for the sub-tensors of {@code input} that we give as {@code pack}. */
  long[] ofTad(Shape input, TadRef pack) {
    Shape ours = pack.shape().toShape();
    long[] words = ours.words();
    if (ours.rank() == input.rank()) {
      long[] theirs =
          with(with(words, EWS, input.ews()), ORDER, input.order() == Order.F ? 'f' : 'c');
      return change(Row.TAD_ALONG_ALL_AXES, words, theirs);
    }
    if (input.isEmpty()) {
      long[] theirs = with(with(words, EXTRAS, ours.extras() & ~Shape.EMPTY), EWS, 0);
      long axes = Arrays.stream(ours.extents()).filter(extent -> extent != 1).count();
      return change(Row.EMPTY_TAD, words, axes > 1 ? with(theirs, ORDER, 'c') : theirs);
    }
    return words;
  }

  private long[] change(Row row, long[] before, long[] after) {
    if (!Arrays.equals(before, after)) {
      count(row);
    }
    return after;
  }

  private static long[] with(long[] words, int fromEnd, long value) {
    long[] changed = words.clone();
    changed[words.length - fromEnd] = value;
    return changed;
  }
}
