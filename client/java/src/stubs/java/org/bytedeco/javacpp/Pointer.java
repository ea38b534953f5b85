package org.bytedeco.javacpp;

public class Pointer {
  protected long address;
}
