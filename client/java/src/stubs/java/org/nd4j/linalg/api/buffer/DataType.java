package org.nd4j.linalg.api.buffer;

public enum DataType {}
