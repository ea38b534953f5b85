package org.nd4j.linalg.api.ndarray;

import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;

public abstract class BaseShapeInfoProvider {
  public native Pair<DataBuffer, long[]> createShapeInformation(
      long[] extents, long[] strides, long ews, char order, DataType dtype, boolean empty);
  public native Pair<DataBuffer, long[]> createShapeInformation(
      long[] extents, long[] strides, long ews, char order, long extras);
  public abstract void purgeCache();
}
