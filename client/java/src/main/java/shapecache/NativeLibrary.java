package shapecache;

import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Locale;

/**
 * Binds native methods to the process's one copy of the native library.
 *
 * <p>The JVM lets only one class loader load a given file, and a copy for each loader would leak:
 * pins and other threads' caches keep the library from ever being unloaded. So the first loader
 * loads it and defines a {@link BinderClass}, through which all loaders bind their methods.
 */
final class NativeLibrary {
  /** A string literal is the same object in every class loader. */
  private static final Object JVM_WIDE_LOCK = "shapecache.NativeLibrary.lock";

  private static Method binder;

  private NativeLibrary() {}

  /** Makes the native methods of {@code type} callable. */
  static synchronized void bind(Class<?> type) {
    try {
      if (binder == null) {
        binder = findOrDefineBinder();
      }
      for (Method method : type.getDeclaredMethods()) {
        if (Modifier.isNative(method.getModifiers())) {
          String symbol =
              String.join("_", "Java_shapecache", type.getSimpleName(), method.getName());
          MethodType signature =
              MethodType.methodType(method.getReturnType(), method.getParameterTypes());
          binder.invoke(null, type, method.getName(), signature.toMethodDescriptorString(), symbol);
        }
      }
    } catch (IOException | ReflectiveOperationException e) {
      Throwable cause = e instanceof InvocationTargetException ? e.getCause() : e;
      Error error = new UnsatisfiedLinkError("cannot bind shapecache's native library: " + cause);
      error.initCause(cause);
      throw error;
    }
  }

  private static Method findOrDefineBinder() throws IOException, ReflectiveOperationException {
    byte[] library = readFromJar();
    BinderClass binderClass = new BinderClass(library);
    synchronized (JVM_WIDE_LOCK) {
      try {
        return binderClass.findBindMethod();
      } catch (ClassNotFoundException firstLoader) {
        LibraryFile.load(library);
        defineBinder(binderClass.classFile());
        return binderClass.findBindMethod();
      }
    }
  }

  private static byte[] readFromJar() throws IOException {
    String platform = System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-"
        + System.getProperty("os.arch");
    try (InputStream library =
             NativeLibrary.class.getResourceAsStream(platform + "/" + LibraryFile.NAME)) {
      if (library == null) {
        throw new UnsatisfiedLinkError("this shapecache jar has no native library for " + platform
            + ": it works on Linux, on the architecture that built it");
      }
      return library.readAllBytes();
    }
  }

  /** Defines the class in the bootstrap loader, and implements its method. See binder_jni.cc. */
  private static native void defineBinder(byte[] classFile);
}
