package org.nd4j.common.primitives;

public class Pair<K, V> {
  public static native <K, V> Pair<K, V> create(K first, V second);
  public native V getSecond();
}
