package jobs;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;

/** Has its own copy of a class path, and does not tell the JVM the names of ND4J's classes. */
final class NamelessLoader extends URLClassLoader {
  NamelessLoader(URL[] classPath) {
    super(classPath, getPlatformClassLoader());
  }

  @Override
  protected Class<?> findClass(String name) throws ClassNotFoundException {
    URL file = findResource(name.replace('.', '/') + ".class");
    if (file == null || !name.startsWith("org.nd4j.")) {
      return super.findClass(name);
    }
    try (InputStream in = file.openStream()) {
      byte[] bytes = in.readAllBytes();
      return defineClass(null, bytes, 0, bytes.length);
    } catch (IOException error) {
      throw new ClassNotFoundException(name, error);
    }
  }
}
