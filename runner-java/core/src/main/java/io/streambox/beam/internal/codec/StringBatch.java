package io.streambox.beam.internal.codec;

import java.io.IOException;

/**
 * Gathers Strings, and encodes them one after another as {@link StringCodec} would. If they are all
 * ASCII, each is copied once and nothing is allocated. For one thread.
 */
public final class StringBatch {
  public static final int MAX_STRINGS = 32;

  /** This keeps a batch much smaller than a slab, and the varint of a length within two bytes. */
  private static final int MAX_LENGTH = 512;

  private static final long HIGH_BITS = 0x8080808080808080L;

  private final String[] strings = new String[MAX_STRINGS];
  private final int[] ends = new int[MAX_STRINGS];
  private final ByteSink bytes = new ByteSink();
  private int size;

  /** Returns whether a batch takes the String. Its encoding is then too long to be inline. */
  public static boolean takes(String text) {
    return text.length() >= Field.INLINE_BYTES && text.length() <= MAX_LENGTH;
  }

  public int size() {
    return size;
  }

  /** Requires that a batch {@link #takes} the String, and that this one is not full. */
  public void add(String text) {
    strings[size++] = text;
  }

  public void clear() {
    size = 0;
  }

  /** Returns the encodings, in a sink that the next call reuses. The batch must not be empty. */
  public ByteSink encode() throws IOException {
    if (!tryEncodeAscii()) {
      bytes.clear();
      for (int i = 0; i < size; i++) {
        StringCodec.INSTANCE.write(strings[i], bytes);
        ends[i] = bytes.size();
      }
    }
    return bytes;
  }

  /** Returns the offset at which each String's encoding ends, after a call of {@link #encode}. */
  public int[] ends() {
    return ends;
  }

  @SuppressWarnings("deprecation") // That getBytes is the only one that fills the caller's array.
  private boolean tryEncodeAscii() {
    int end = 0;
    for (int i = 0; i < size; i++) {
      int length = strings[i].length();
      end += (length < 0x80 ? 1 : 2) + length;
      ends[i] = end;
    }
    bytes.clear();
    bytes.extend(end);
    byte[] array = bytes.array();
    for (int i = 0, start = 0; i < size; start = ends[i++]) {
      String text = strings[i];
      if (!isLatin1(text)) {
        return false;
      }
      // The length is written last, since it may look like a byte that is not ASCII.
      array[start] = array[start + 1] = 0;
      text.getBytes(0, text.length(), array, ends[i] - text.length());
    }
    if (!isAscii(bytes)) {
      return false;
    }
    for (int i = 0, start = 0; i < size; start = ends[i++]) {
      int length = strings[i].length();
      if (length < 0x80) {
        array[start] = (byte) length;
      } else {
        array[start] = (byte) (length | 0x80);
        array[start + 1] = (byte) (length >>> 7);
      }
    }
    return true;
  }

  /** The JIT removes this loop for a String that the JVM stores as one byte for each character. */
  private static boolean isLatin1(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (text.charAt(i) > 0xff) {
        return false;
      }
    }
    return true;
  }

  private static boolean isAscii(ByteSink text) {
    int lastWord = text.size() - Long.BYTES;
    long allBits = text.wordAt(lastWord);
    for (int at = 0; at < lastWord; at += Long.BYTES) {
      allBits |= text.wordAt(at);
    }
    return (allBits & HIGH_BITS) == 0;
  }
}
