package org.nd4j.linalg.api.shape.options;

import org.nd4j.linalg.api.buffer.DataType;

public class ArrayOptionsHelper {
  public static native long setOptionBit(long extras, DataType dtype);
}
