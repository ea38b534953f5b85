package shapecache;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** An element type. */
public enum DType {
  BOOL(1),
  FLOAT16(3),
  FLOAT32(5),
  FLOAT64(6),
  INT8(7),
  INT16(8),
  INT32(9),
  INT64(10),
  UINT8(11),
  UINT16(12),
  UINT32(13),
  UINT64(14),
  BFLOAT16(17),
  UTF8(50),
  UTF16(51),
  UTF32(52);

  /** The value in libnd4j's DataType. */
  final int code;

  DType(int code) {
    this.code = code;
  }

  /**
   * Reads a name in any letter case, as this library, ND4J, libnd4j, NumPy or PyTorch spell it:
   * "float32", "FLOAT", "LONG", "torch.double". Also reads codes such as "f4" and "BF16", in which
   * case counts.
   */
  public static DType parse(String name) {
    return of(NativeShape.parseDType(name.getBytes(StandardCharsets.UTF_8)));
  }

  static DType of(int code) {
    return Arrays.stream(values()).filter(dtype -> dtype.code == code).findFirst().orElseThrow();
  }
}
