package shapecache;

import java.nio.charset.StandardCharsets;

/** Where the library's warnings go: to the {@link System.Logger} named "shapecache". */
final class Warnings {
  private Warnings() {}

  /** Called from bridge.cc. */
  static void log(byte[] message) {
    String text = "shapecache: " + new String(message, StandardCharsets.UTF_8);
    System.getLogger("shapecache").log(System.Logger.Level.WARNING, text);
  }
}
