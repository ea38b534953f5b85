package shapecache;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Loads the jar's native library from java.library.path, or else from a temporary file. */
final class LibraryFile {
  static final String NAME = "libshapecache_jni.so";

  private LibraryFile() {}

  /** {@code library} is the contents of the jar's file. */
  static void load(byte[] library) {
    List<String> problems = new ArrayList<>();
    for (String directory : System.getProperty("java.library.path", "").split(File.pathSeparator)) {
      File installed = new File(directory, NAME);
      if (!directory.isEmpty() && installed.exists()) {
        try {
          loadInstalled(installed.toPath(), library);
          return;
        } catch (IOException | UnsatisfiedLinkError e) {
          problems.add(installed + " is unusable: " + describe(e));
        }
      }
    }
    Path temporary = Path.of(System.getProperty("java.io.tmpdir"));
    try {
      loadTemporaryCopy(temporary, library);
    } catch (IOException | UnsatisfiedLinkError e) {
      problems.add("a copy in " + temporary + " failed: " + describe(e));
      throw new UnsatisfiedLinkError("cannot load shapecache's native library: "
          + String.join("; ", problems) + ". Set java.io.tmpdir to a directory that allows writing"
          + " and execution, or unpack " + NAME + " from the jar into one on java.library.path");
    }
  }

  private static void loadInstalled(Path file, byte[] library) throws IOException {
    // The functions of another build might take other arguments, and crash the JVM.
    if (!Arrays.equals(Files.readAllBytes(file), library)) {
      throw new UnsatisfiedLinkError("it differs from the file in this jar");
    }
    loadFile(file);
  }

  private static void loadTemporaryCopy(Path directory, byte[] library) throws IOException {
    // It is written in place, so that it keeps its owner-only permissions.
    Path file = Files.createTempFile(directory, "libshapecache_jni", ".so");
    try {
      loadFile(Files.write(file, library));
    } finally {
      Files.delete(file);
    }
  }

  private static void loadFile(Path file) {
    System.load(file.toAbsolutePath().toString());
  }

  private static String describe(Throwable problem) {
    if (problem instanceof IOException) {
      return problem.toString(); // Its message may be no more than the path.
    }
    String message = String.valueOf(problem.getMessage());
    // This is all that the dynamic linker says about a file that it may not execute.
    return message.contains("failed to map segment")
        ? message + " (the usual cause is a file system that is mounted noexec)"
        : message;
  }
}
