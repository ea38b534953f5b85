import java.util.stream.IntStream;
import shapecache.Client;
import shapecache.DType;
import shapecache.Shape;
import shapecache.TadRef;

/**
 * A softmax along each axis of a permuted, sliced and reversed array. The kernel knows nothing of
 * the layout but what the library tells it, and the result is checked against plain indexing.
 */
final class Softmax {
  private static final int[] VIEW_EXTENTS = {2, 4, 3};

  private Softmax() {}

  /** {@code in[origin]} is element [0, 0, ...] of the input. The result is dense. */
  static double[] softmax(Client client, double[] in, long origin, Shape shape, int axis) {
    Shape dense = Shape.dense(shape.dtype(), shape.extents());
    double[] out = new double[(int) dense.length()];
    try (TadRef inRows = client.getOrCreateTad(shape, axis);
         TadRef outRows = client.getOrCreateTad(dense, axis)) {
      int length = (int) inRows.shape().toShape().length();
      int inStep = (int) inRows.shape().toShape().strides()[0];
      int outStep = (int) outRows.shape().toShape().strides()[0];
      for (long row = 0; row < inRows.count(); row++) {
        int x = (int) (origin + inRows.offset(row));
        int y = (int) outRows.offset(row);
        double largest = Double.NEGATIVE_INFINITY;
        double sum = 0;
        for (int i = 0; i < length; i++) {
          largest = Math.max(largest, in[x + i * inStep]);
        }
        for (int i = 0; i < length; i++) {
          sum += out[y + i * outStep] = Math.exp(in[x + i * inStep] - largest);
        }
        for (int i = 0; i < length; i++) {
          out[y + i * outStep] /= sum;
        }
      }
    }
    return out;
  }

  /** The view's element, by plain indexing of the [4, 3, 5] array. */
  private static double element(double[] data, int[] index) {
    return data[index[1] * 15 + (2 - index[2]) * 5 + 1 + 2 * index[0]];
  }

  private static double directSoftmax(double[] data, int position, int axis) {
    int[] index = {position / 12, position / 3 % 4, position % 3};
    double own = Math.exp(element(data, index));
    double sum = 0;
    for (index[axis] = 0; index[axis] < VIEW_EXTENTS[axis]; index[axis]++) {
      sum += Math.exp(element(data, index));
    }
    return own / sum;
  }

  public static void main(String[] args) {
    double[] data = IntStream.range(0, 60).mapToDouble(Math::sin).toArray();
    // In NumPy: array.transpose(2, 0, 1)[1::2, :, ::-1]
    Shape.Sliced sliced =
        Shape.dense(DType.FLOAT64, 4, 3, 5).permute(2, 0, 1).slice(0, 1, Long.MAX_VALUE, 2);
    Shape.Sliced view = sliced.shape().slice(2, Long.MAX_VALUE, Long.MIN_VALUE, -1);

    try (Client client = Client.connect()) {
      for (int axis = 0; axis < 3; axis++) {
        double[] result =
            softmax(client, data, sliced.offset() + view.offset(), view.shape(), axis);
        boolean right = true;
        for (int i = 0; i < 24; i++) {
          right &= Math.abs(result[i] - directSoftmax(data, i, axis)) < 1e-12;
        }
        System.out.println("axis " + axis + (right ? ": right" : ": WRONG"));
      }
    }
  }
}
