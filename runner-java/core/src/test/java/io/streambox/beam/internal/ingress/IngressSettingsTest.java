package io.streambox.beam.internal.ingress;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.internal.beam.JavaSerialization;
import io.streambox.beam.internal.proto.Ingress;
import io.streambox.beam.transforms.StreamIO;
import java.util.concurrent.TimeUnit;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.Schema.FieldType;
import org.joda.time.Duration;
import org.junit.Test;
import org.junit.function.ThrowingRunnable;

public class IngressSettingsTest {
  private static final Schema SCHEMA =
      Schema.builder()
          .addInt64Field("millis")
          .addNullableField("seen", FieldType.DATETIME)
          .addDateTimeField("time")
          .build();
  private static final StreamIO.Read READ = StreamIO.read("shm://a", SCHEMA);

  private static void assertRefused(String message, ThrowingRunnable call) {
    assertThat(
        assertThrows(IllegalArgumentException.class, call).getMessage(), containsString(message));
  }

  @Test
  public void defaults() {
    Ingress ingress = IngressTransforms.describe(READ);
    assertEquals(1, ingress.getSenders());
    // Field 2 is "time", the first DATETIME that is not nullable. Times since the Unix epoch are in
    // milliseconds.
    assertEquals(2, ingress.getTimestampField());
    assertEquals(1_000_000, ingress.getEpochUnitNanos());
    assertFalse(ingress.hasMaxDelay());
    assertFalse(ingress.getHasDeadLetters());
  }

  @Test
  public void settingsSurviveSerialization() {
    Ingress ingress =
        IngressTransforms.describe(
            JavaSerialization.copy(
                READ.withSenders(3)
                    .withTimestampField("millis")
                    .withMaxDelay(Duration.ZERO)
                    .withEpochUnit(TimeUnit.MICROSECONDS)
                    .withGracePeriod(Duration.standardSeconds(2))
                    .withDeadLetters()));
    assertEquals(3, ingress.getSenders());
    assertEquals(0, ingress.getTimestampField());
    assertTrue(ingress.hasMaxDelay());
    assertEquals(1000, ingress.getEpochUnitNanos());
    assertEquals(2000, ingress.getGracePeriod());
    assertTrue(ingress.getHasDeadLetters());
  }

  @Test
  public void badArgumentsAreNamed() {
    assertRefused("'localhost:9'", () -> StreamIO.read("localhost:9", SCHEMA));
    assertRefused("'tcp://host'", () -> StreamIO.read("tcp://host", SCHEMA));
    Schema decimal = Schema.builder().addDecimalField("price").build();
    assertRefused("field 'price' is DECIMAL", () -> StreamIO.read("shm://a", decimal));
    assertRefused("not 0", () -> READ.withSenders(0));
    assertRefused("not 1025", () -> READ.withSenders(1025));
    assertRefused("no field 'when'", () -> READ.withTimestampField("when"));
    assertRefused("not nullable", () -> READ.withTimestampField("seen"));
    assertRefused("delay", () -> READ.withMaxDelay(Duration.millis(-1)));
    assertRefused("grace period", () -> READ.withGracePeriod(Duration.millis(-1)));
    assertRefused("not ';'", () -> READ.withDecimalSeparator(';'));
    assertRefused("'time' must be nullable", () -> READ.withOptionalFields("seen", "time"));
    assertRefused("'long' is not", () -> READ.withProtobufType("millis", "long"));
    Schema timeless = Schema.builder().addInt64Field("count").build();
    assertRefused(
        "withTimestampField", () -> IngressTransforms.describe(StreamIO.read("shm://a", timeless)));
  }
}
