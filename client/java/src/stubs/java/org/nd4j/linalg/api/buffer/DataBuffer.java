package org.nd4j.linalg.api.buffer;

public interface DataBuffer {
  void setConstant(boolean constant);
}
