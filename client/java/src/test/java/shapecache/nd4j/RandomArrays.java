package shapecache.nd4j;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.INDArrayIndex;
import org.nd4j.linalg.indexing.NDArrayIndex;
import shapecache.DType;
import shapecache.Order;
import shapecache.Shape;

/** Seeded ND4J arrays and views, each beside the shape that our builders give for the same step. */
final class RandomArrays {
  enum Kind { DENSE, PERMUTED, SLICED }

  /** {@code kind} is the last step. */
  record Case(Kind kind, INDArray array, Shape ours) {}

  static final List<DataType> TYPES =
      Arrays.stream(DataType.values())
          .filter(type -> type != DataType.COMPRESSED && type != DataType.UNKNOWN)
          .toList();

  private final Random random;

  RandomArrays(long seed) {
    random = new Random(seed);
  }

  Case next() {
    Case next = dense();
    // One slice only: this ND4J gives an empty array for a slice of a slice that starts far in.
    for (Kind step : List.of(Kind.PERMUTED, Kind.SLICED, Kind.PERMUTED)) {
      INDArray array = next.array;
      if (!array.isEmpty() && array.rank() > 0 && array.ordering() != 'a'
          && random.nextInt(5) < 2) {
        // Each step starts from ND4J's words, so that one difference does not hide the next.
        Shape shape = Shape.ofWords(array.shapeInfoDataBuffer().asLong());
        Case view = step == Kind.SLICED ? slice(array, shape) : permute(array, shape);
        next = view.array == array ? next : view;
      }
    }
    return next;
  }

  /** Axes in any order, some negative or repeated; or none, or ND4J's "whole array". */
  int[] dims(int rank) {
    if (random.nextInt(20) == 0) {
      return new int[] {Integer.MAX_VALUE};
    }
    return rank == 0 ? new int[0] : random.ints(random.nextInt(rank + 2), -rank, rank).toArray();
  }

  private Case dense() {
    DataType type = TYPES.get(random.nextInt(TYPES.size()));
    long[] extents = random.longs(random.nextInt(6), 1, 6).toArray();
    if (extents.length > 0 && random.nextInt(10) == 0) {
      extents[random.nextInt(extents.length)] = 0;
    }
    DType dtype = DType.parse(type.name());
    if (extents.length == 0 && random.nextInt(4) == 0) {
      return new Case(Kind.DENSE, Nd4j.empty(type), Shape.empty(dtype));
    }
    boolean f = random.nextBoolean();
    return new Case(Kind.DENSE, Nd4j.createUninitialized(type, extents, f ? 'f' : 'c'),
        Shape.dense(dtype, extents, f ? Order.F : Order.C));
  }

  private Case permute(INDArray array, Shape shape) {
    List<Integer> axes = new ArrayList<>(IntStream.range(0, shape.rank()).boxed().toList());
    Collections.shuffle(axes, random);
    INDArray view = array.permute(axes.stream().mapToInt(axis -> axis).toArray());
    Shape ours = shape.subArray(axes.stream().mapToLong(axis -> axis).toArray());
    return new Case(Kind.PERMUTED, view, ours);
  }

  private Case slice(INDArray array, Shape shape) {
    INDArrayIndex[] indices = new INDArrayIndex[shape.rank()];
    long[] extents = shape.extents();
    long[] strides = shape.strides();
    List<Integer> kept = new ArrayList<>();
    for (int axis = 0; axis < indices.length; axis++) {
      long start = random.nextLong(extents[axis]);
      int choice = random.nextInt(6);
      if (choice == 0) {
        indices[axis] = NDArrayIndex.point(start);
        continue;
      }
      kept.add(axis);
      if (choice < 4) {
        indices[axis] = NDArrayIndex.all();
      } else {
        long step = random.nextLong(1, 3);
        indices[axis] = NDArrayIndex.interval(start, step, extents[axis], false);
        extents[axis] = (extents[axis] - start + step - 1) / step;
        strides[axis] *= step;
      }
    }
    Shape ours = Shape.strided(shape.dtype(), extents, strides, shape.order())
                     .subArray(kept.stream().mapToLong(axis -> axis).toArray());
    return new Case(Kind.SLICED, array.get(indices), ours);
  }
}
