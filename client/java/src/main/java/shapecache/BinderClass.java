package shapecache;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.zip.CRC32;

/**
 * A generated class by which class loaders find a library that another has loaded. It belongs to
 * the bootstrap loader, so all can see it and it keeps none of them alive. In Java it would read:
 *
 * <pre>
 * public final class Binder_CHECKSUM {
 *   public static native void bind(Class&lt;?&gt; type, String name, String signature, String
 * symbol);
 * }
 * </pre>
 *
 * <p>The library's checksum is in the name, so jars of different builds never share a library.
 */
final class BinderClass {
  private static final String BIND_SIGNATURE =
      "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;)V";
  private static final int JAVA_17 = 61;
  private static final int UTF8_TAG = 1;
  private static final int CLASS_TAG = 7;

  private final String name;

  BinderClass(byte[] library) {
    CRC32 checksum = new CRC32();
    checksum.update(library);
    name = "shapecache.boot.Binder_" + Long.toHexString(checksum.getValue());
  }

  Method findBindMethod() throws ClassNotFoundException, NoSuchMethodException {
    return Class.forName(name, true, null)
        .getMethod("bind", Class.class, String.class, String.class, String.class);
  }

  /** In the format of chapter 4 of the JVM specification. */
  byte[] classFile() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeInt(0xCAFEBABE);
    writeShorts(out, 0, JAVA_17);

    // Constants 1 to 4 are these strings. Constants 5 and 6 are the classes that 1 and 2 name.
    String[] strings = {name.replace('.', '/'), "java/lang/Object", "bind", BIND_SIGNATURE};
    out.writeShort(7); // The last constant's number, plus one.
    for (String string : strings) {
      out.writeByte(UTF8_TAG);
      out.writeUTF(string);
    }
    for (int className = 1; className <= 2; className++) {
      out.writeByte(CLASS_TAG);
      out.writeShort(className);
    }

    writeShorts(out, Modifier.PUBLIC | Modifier.FINAL, 5, 6); // The class and its superclass.
    writeShorts(out, 0, 0, 1); // It has no interface, no field and one method.
    writeShorts(out, Modifier.PUBLIC | Modifier.STATIC | Modifier.NATIVE, 3, 4); // The method.
    writeShorts(out, 0, 0); // Neither the method nor the class has attributes.
    return bytes.toByteArray();
  }

  private static void writeShorts(DataOutputStream out, int... values) throws IOException {
    for (int value : values) {
      out.writeShort(value);
    }
  }
}
