package org.nd4j.linalg.cpu.nativecpu.buffer;

import org.bytedeco.javacpp.Pointer;
import org.nd4j.linalg.api.buffer.DataBuffer;

public class LongBuffer implements DataBuffer {
  public LongBuffer(Pointer data, long length) {}
  @Override public native void setConstant(boolean constant);
}
