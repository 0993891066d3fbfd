package io.streambox.beam.internal.codegen;

import com.google.common.base.Ascii;
import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import java.util.regex.Pattern;
import net.bytebuddy.jar.asm.ClassReader;

/** Edits the class files of templates. */
final class ClassFiles {
  private static final Pattern PUNCTUATION = Pattern.compile("[^\\p{L}\\p{N}]+");
  private static final int MAX_SUFFIX_CHARS = 200;

  private ClassFiles() {}

  /**
   * Returns the class file with {@code $} and the words of {@code suffix} added to the class's
   * name. Only that one constant is replaced, since a template refers to itself through no other.
   */
  static byte[] withSuffix(byte[] classFile, String suffix) {
    ClassReader reader = new ClassReader(classFile);
    // The index of the class's own constant follows its access flags. That constant has the index
    // of the name, which is a 16-bit length and then the text.
    int thisClass = reader.getItem(reader.readUnsignedShort(reader.header + Short.BYTES));
    int start = reader.getItem(reader.readUnsignedShort(thisClass));
    int end = start + Short.BYTES + reader.readUnsignedShort(start);

    String words = String.join("_", PUNCTUATION.splitAsStream(suffix).toList());
    ByteArrayDataOutput renamed = ByteStreams.newDataOutput();
    renamed.write(classFile, 0, start);
    renamed.writeUTF(reader.getClassName() + "$" + Ascii.truncate(words, MAX_SUFFIX_CHARS, ""));
    renamed.write(classFile, end, classFile.length - end);
    return renamed.toByteArray();
  }
}
