package shapecache;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Loads the native library that the jar carries. */
final class NativeLibrary {
  private static boolean loaded;

  private NativeLibrary() {}

  static synchronized void load() {
    if (loaded) {
      return;
    }
    String platform = System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-"
        + System.getProperty("os.arch");
    try (InputStream library =
             NativeLibrary.class.getResourceAsStream(platform + "/libshapecache_jni.so")) {
      if (library == null) {
        throw new UnsatisfiedLinkError("this shapecache jar has no native library for " + platform
            + ": it works on Linux, on the architecture that built it");
      }
      loadCopyOf(library);
    } catch (IOException e) {
      throw new UnsatisfiedLinkError(
          "cannot unpack shapecache's native library: set java.io.tmpdir to a writable directory ("
          + e + ")");
    }
    loaded = true;
  }

  private static void loadCopyOf(InputStream library) throws IOException {
    // Written in place, so that the file keeps its owner-only permissions.
    Path file = Files.createTempFile("libshapecache_jni", ".so");
    try {
      try (OutputStream out = Files.newOutputStream(file)) {
        library.transferTo(out);
      }
      System.load(file.toAbsolutePath().toString());
    } finally {
      Files.delete(file);
    }
  }
}
