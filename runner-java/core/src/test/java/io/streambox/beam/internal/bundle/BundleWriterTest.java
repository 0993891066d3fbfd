package io.streambox.beam.internal.bundle;

import static org.junit.Assert.assertEquals;

import io.streambox.beam.internal.codec.ByteSource;
import io.streambox.beam.internal.codec.Codec;
import io.streambox.beam.internal.codec.Codecs;
import io.streambox.beam.internal.codec.Field;
import io.streambox.beam.internal.codec.StringBatch;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.PaneInfo;
import org.apache.beam.sdk.values.CausedByDrain;
import org.apache.beam.sdk.values.ValueKind;
import org.joda.time.Instant;
import org.junit.Test;

public class BundleWriterTest {
  private record Element(long timestamp, String key, String value, Metadata metadata) {}

  private static final int MAX_SLAB_BYTES = 4096;

  /** The size of the smallest slab that a BundleWriter asks for. */
  private static final int MIN_SLAB_BYTES = 1024;

  private static final WindowAssigner ASSIGNER =
      new WindowAssigner(/* size= */ 10, /* period= */ 5, /* offset= */ 0, /* sessions= */ false);
  private static final SpanCodec SPANS = new SpanCodec(IntervalWindow.getCoder(), ASSIGNER);
  private static final Metadata IN_A_WINDOW = Metadata.of(ASSIGNER.windowsOf(0).get(0));
  private static final Codec STRINGS = Codecs.exact(StringUtf8Coder.of());

  private final List<Element> read = new ArrayList<>();
  private final List<Integer> slabSizes = new ArrayList<>();
  private final BundleWriter writer =
      new BundleWriter(
          new BundleWriter.Target() {
            @Override
            public ByteBuffer allocate(int bytes) {
              slabSizes.add(bytes);
              return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
            }

            @Override
            public void send(ByteBuffer bundle) {
              try {
                readBack(bundle);
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            }
          },
          SPANS,
          MAX_SLAB_BYTES);

  private void readBack(ByteBuffer bundle) throws IOException {
    BundleReader reader = new BundleReader(bundle, new ByteSource());
    for (int span = 0, row = 0; span < bundle.getInt(BundleLayout.SPAN_COUNT); span++) {
      for (Metadata metadata = reader.metadata(span, SPANS); row < reader.spanEnd(span); row++) {
        read.add(
            new Element(
                reader.timestamp(row),
                (String) STRINGS.read(reader.key(row)),
                (String) STRINGS.read(reader.value(row)),
                metadata));
      }
    }
  }

  private void write(Element element) throws IOException {
    Field key = new Field();
    Field value = new Field();
    STRINGS.encode(element.key(), key);
    STRINGS.encode(element.value(), value);
    writer.setMetadata(element.metadata());
    writer.append(element.timestamp(), key, value);
  }

  @Test
  public void aBatchOfStringsIsWrittenAsItsStringsWouldBe() throws IOException {
    List<String> expected = new ArrayList<>();
    List<String> actual = new ArrayList<>();
    BundleWriter values =
        new BundleWriter(
            new BundleWriter.Target() {
              @Override
              public ByteBuffer allocate(int bytes) {
                return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
              }

              @Override
              public void send(ByteBuffer bundle) {
                BundleReader reader = new BundleReader(bundle, new ByteSource());
                try {
                  for (int row = 0; row < reader.spanEnd(0); row++) {
                    actual.add(reader.timestamp(row) + " " + STRINGS.read(reader.value(row)));
                  }
                } catch (IOException e) {
                  throw new UncheckedIOException(e);
                }
              }
            },
            SPANS,
            MAX_SLAB_BYTES);
    values.setMetadata(IN_A_WINDOW);
    Random random = new Random(1);
    StringBatch batch = new StringBatch();
    for (int round = 0; round < 600; round++) {
      long[] timestamps = random.longs(1 + round % StringBatch.MAX_STRINGS, 0, 1000).toArray();
      int odd = random.nextBoolean() ? timestamps.length - 1 : random.nextInt(timestamps.length);
      for (long timestamp : timestamps) {
        int length = List.of(8, 9, 30, 127, 128, 512).get(random.nextInt(6));
        StringBuilder text = new StringBuilder("x".repeat(length));
        if (batch.size() == odd) {
          // The low byte of the last of these is ASCII.
          text.setCharAt(
              List.of(0, length / 2, length - 1).get(random.nextInt(3)),
              "\0\177\u0080\u00ff\u0141".charAt(round % 5));
        }
        batch.add(text.toString());
        expected.add(timestamp + " " + text);
      }
      values.appendValues(batch.size(), timestamps, batch.encode(), batch.ends());
      batch.clear();
    }
    values.flush();
    assertEquals(expected, actual);
  }

  @Test
  public void whatIsWrittenIsReadBack() throws IOException {
    Metadata.Extras extras =
        new Metadata.Extras("id", 7L, CausedByDrain.CAUSED_BY_DRAIN, null, ValueKind.DELETE);
    List<Metadata> kinds =
        List.of(
            IN_A_WINDOW,
            Metadata.INITIAL.withAssigner(ASSIGNER),
            new Metadata(
                new IntervalWindow(Instant.ofEpochMilli(-5), Instant.ofEpochMilli(5)),
                null,
                PaneInfo.createPane(false, false, PaneInfo.Timing.LATE, 3, 1),
                extras));
    Random random = new Random(1);
    List<Element> written = new ArrayList<>();
    // Keys and values fall on both sides of the eight bytes that fit in a row. One value in a
    // hundred may be larger than a slab. The metadata changes every seven rows, which starts a new
    // span.
    for (int i = 0; i < 5000; i++) {
      written.add(
          new Element(
              random.nextLong(EventTime.MIN, EventTime.MAX),
              "k".repeat(random.nextInt(12)),
              "v".repeat(random.nextInt(i % 100 == 0 ? 9000 : 80)),
              kinds.get(i / 7 % kinds.size())));
      write(written.get(i));
    }
    writer.flush();
    assertEquals(written, read);
  }

  @Test
  public void slabsShrinkAsTheStreamSlows() throws IOException {
    Element element = new Element(0, "", "", IN_A_WINDOW);
    for (int i = 0; i < 1000; i++) {
      write(element);
    }
    assertEquals(MAX_SLAB_BYTES, (int) slabSizes.get(slabSizes.size() - 1));
    // A slow stream is flushed while its slab is still nearly empty.
    for (int i = 0; i < 10; i++) {
      write(element);
      writer.flush();
    }
    assertEquals(MIN_SLAB_BYTES, (int) slabSizes.get(slabSizes.size() - 1));
  }
}
