package io.streambox.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsInAnyOrder;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.endsWith;
import static org.hamcrest.Matchers.matchesPattern;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assume.assumeTrue;

import io.streambox.beam.StreamBoxOptions;
import io.streambox.beam.transforms.StreamIO;
import io.streambox.tests.support.Outputs;
import io.streambox.tests.support.Program;
import io.streambox.tests.support.Runs;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.Schema.FieldType;
import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.ValueInSingleWindow;
import org.joda.time.Duration;
import org.joda.time.Instant;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** Real senders feed StreamIO: on StreamBox, and on the DirectRunner, which runs its expansion. */
@RunWith(Parameterized.class)
public class StreamIOTest {
  private static final Schema PURCHASE =
      Schema.builder()
          .addDateTimeField("time")
          .addStringField("user")
          .addDoubleField("price")
          .build();

  @Rule public final Timeout timeout = Timeout.seconds(120);
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Parameterized.Parameter public String runner;

  private final List<Program> senders = new ArrayList<>();
  private String address = "shm://test-" + UUID.randomUUID();
  private Pipeline pipeline;

  @Parameterized.Parameters(name = "{0}")
  public static List<String> runners() {
    return List.of("StreamBoxRunner", "DirectRunner");
  }

  @Before
  public void makePipeline() {
    pipeline =
        runner.equals("StreamBoxRunner")
            ? Runs.pipeline()
            : Pipeline.create(
                PipelineOptionsFactory.fromArgs("--runner=" + runner, "--blockOnRun=false")
                    .create());
  }

  @After
  public void killSenders() {
    senders.forEach(Program::close);
  }

  /**
   * Starts {@code streambox-send}. Its {@code type} writes to its standard input, and its {@code
   * finish} returns its exit status, a colon and its output.
   */
  private Program send(String... arguments) {
    Program sender = Program.send(address, arguments);
    senders.add(sender);
    return sender;
  }

  private String file(String name, String text) throws IOException {
    return Files.writeString(folder.getRoot().toPath().resolve(name), text).toString();
  }

  private static Row purchase(long time, String user, double price) {
    return Row.withSchema(PURCHASE).addValues(Instant.ofEpochMilli(time), user, price).build();
  }

  private static Outputs<Long> countEachSecond(PCollection<Row> rows) {
    return Outputs.of(
        rows.apply(Window.into(FixedWindows.of(Duration.standardSeconds(1))))
            .apply(Combine.globally(Count.<Row>combineFn()).withoutDefaults()));
  }

  private Outputs<Row> readWithGracePeriod() {
    return Outputs.of(
        pipeline.apply(
            StreamIO.read(address, PURCHASE).withGracePeriod(Duration.standardMinutes(1))));
  }

  private static void assertDone(PipelineResult job) {
    assertEquals(PipelineResult.State.DONE, job.waitUntilFinish());
  }

  /**
   * Returns the exit status and output of another user's sender, and how many rows the job then
   * had.
   */
  private String sendAsAnotherUser() throws Exception {
    assumeTrue("only root can be two users", System.getProperty("user.name").equals("root"));
    try (ServerSocket freePort = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      address = "tcp://127.0.0.1:" + freePort.getLocalPort();
    }
    Outputs<Row> rows = Outputs.of(pipeline.apply(StreamIO.read(address, PURCHASE)));
    PipelineResult job = pipeline.run();
    String input = file("a.csv", "time,user,price\n2024-01-31 09:30:00,a,1\n");
    // The other user may still read the test's files.
    try (Program sender =
        new Program(
            new ProcessBuilder(
                "setpriv",
                "--reuid=65534",
                "--inh-caps=+dac_override",
                "--ambient-caps=+dac_override",
                "../dist/bin/streambox-send",
                address,
                input))) {
      String outcome = sender.finish();
      // The job still waits for a sender after a refusal, so an empty file ends it.
      if (!outcome.startsWith("0")) {
        send(file("none.csv", "time,user,price\n")).finish();
      }
      assertDone(job);
      return outcome + " " + rows.values().size();
    }
  }

  @Test
  public void anotherUserIsRefused() throws Exception {
    assertThat(sendAsAnotherUser(), matchesPattern("1: .*admits only its own user and root.* 0"));
  }

  @Test
  public void anotherUserIsAdmittedByAFlag() throws Exception {

    pipeline.getOptions().as(StreamBoxOptions.class).setStreamboxAllowOtherUsers(true);
    assertEquals("0: The job took 1 row. 1", sendAsAnotherUser());
  }

  @Test
  public void filesFromTwoSendersGiveRowsOfEveryType() throws Exception {
    Schema schema =
        Schema.builder()
            .addNullableField("seen", FieldType.DATETIME)
            .addStringField("name")
            .addDateTimeField("time")
            .addByteField("tiny")
            .addInt16Field("small")
            .addInt32Field("medium")
            .addInt64Field("large")
            .addBooleanField("flag")
            .addFloatField("ratio")
            .addNullableField("price", FieldType.DOUBLE)
            .addByteArrayField("blob")
            .build();
    try (ServerSocket freePort = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      address = "tcp://127.0.0.1:" + freePort.getLocalPort();
    }
    // The JSON record gives its time as a number, which is in seconds since the Unix epoch.
    Outputs<Row> rows =
        Outputs.of(
            pipeline.apply(
                StreamIO.read(address, schema).withSenders(2).withEpochUnit(TimeUnit.SECONDS)));
    PipelineResult job = pipeline.run();
    String text =
        "\uFEFFName;Time;Tiny;Small;Medium;Large;Flag;Ratio;Price;Blob\r\n"
            + "\"Zoë; \"\"Z\"\"\";2024-01-31 09:30:00;-1;-300;-70000;5000000000;TRUE;0,1;2,5;aGk=\r\n";
    String json =
        "{'name':'Zoë; \\'Z\\'','time':1706693400,'tiny':-1,'small':-300,'medium':-70000,"
            + "'large':5000000000,'flag':true,'ratio':0.1,'price':2.5,'blob':'aGk='}";
    assertEquals("0: The job took 1 row.", send(file("a.csv", text)).finish());
    assertEquals("0: The job took 1 row.", send(file("a.jsonl", json.replace('\'', '"'))).finish());
    assertDone(job);

    Instant time = Instant.parse("2024-01-31T09:30:00Z");
    Row expected =
        Row.withSchema(schema)
            .addValues(null, "Zoë; \"Z\"", time, (byte) -1, (short) -300, -70_000, 5_000_000_000L)
            .addValues(true, 0.1f, 2.5, "hi".getBytes(UTF_8))
            .build();
    assertEquals(List.of(expected, expected), rows.values());
    rows.elements().forEach(row -> assertEquals(time, row.getTimestamp()));
  }

  @Test
  public void windowsCloseAsTheWatermarkPassesAndDeadLettersAreStampedWithIt() throws Exception {
    StreamIO.Result read =
        pipeline.apply(
            StreamIO.read(address, PURCHASE).withMaxDelay(Duration.millis(500)).withDeadLetters());
    Outputs<Long> counts = countEachSecond(read.rows());
    Outputs<Row> deadLetters = Outputs.of(read.deadLetters());
    PipelineResult job = pipeline.run();
    Program sender = send("--format=csv", "--no-header", "--name=till");
    sender.type("100,ann,1\n900,bob,2\n1700,ann,3\n");
    Runs.await(() -> !counts.values().isEmpty());
    assertEquals(List.of(2L), counts.values());
    sender.type("1800,bob,free\n1300,cy,4\n1400,di,5\n");
    assertEquals("0: The job took 5 rows and 1 dead letter.", sender.finish());
    assertDone(job);

    assertEquals(List.of(2L, 3L), counts.values());
    assertEquals(1, deadLetters.elements().size());
    ValueInSingleWindow<Row> letter = deadLetters.elements().get(0);
    // The watermark was the latest timestamp, 1700, less the maximum delay of 500.
    assertEquals(Instant.ofEpochMilli(1200), letter.getTimestamp());
    assertEquals("1800,bob,free", new String(letter.getValue().getBytes("record"), UTF_8));
    assertThat(
        letter.getValue().getString("reason"), startsWith("line 4: field 'price' is 'free'"));
    assertEquals("till", letter.getValue().getString("sender"));
  }

  @Test
  public void noGeneratedRowIsLateThoughOneSenderIsFarBehind() throws Exception {
    Schema schema = Schema.builder().addInt64Field("key").addInt64Field("millis").build();
    Outputs<Long> counts =
        countEachSecond(
            pipeline.apply(
                StreamIO.read(address, schema).withSenders(2).withTimestampField("millis")));
    PipelineResult job = pipeline.run();
    assertEquals("0: The job took 50 rows.", send("--generate=50", "--start=9000").finish());
    assertEquals(
        "0: The job took 30 rows.", send("--generate=30", "--start=900", "--rate=100").finish());
    assertDone(job);
    // The second sender's rows are 10 ms apart from 900 ms on, so they fall in two windows.
    assertThat(counts.values(), containsInAnyOrder(10L, 20L, 50L));
  }

  @Test
  public void aBadRecordFailsTheJobAndItsSender() throws Exception {
    Outputs.of(pipeline.apply(StreamIO.read(address, PURCHASE)));
    PipelineResult job = pipeline.run();
    String cause = "line 2: field 'time' is 'noon'";
    assertThat(
        send(file("a.csv", "time,user,price\nnoon,ann,1\n"), "--name=till").finish(),
        allOf(startsWith("1: streambox-send: "), containsString(cause)));
    assertThat(
        assertThrows(RuntimeException.class, job::waitUntilFinish).getMessage(),
        allOf(containsString("sender 'till'"), containsString(cause)));
  }

  @Test
  public void aSenderThatIsKilledMayComeBack() throws Exception {
    Outputs<Row> rows = readWithGracePeriod();
    PipelineResult job = pipeline.run();
    Program first = send("--format=csv", "--no-header", "--name=till").type("1,ann,1\n2,bo");
    Runs.await(() -> !rows.values().isEmpty());
    first.close();
    assertThat(
        send("--format=csv", "--no-header", "--name=till").type("2,bob,2\n").finish(),
        allOf(startsWith("0: "), containsString("already has 1 record from 'till'")));
    assertDone(job);
    assertThat(rows.values(), containsInAnyOrder(purchase(1, "ann", 1), purchase(2, "bob", 2)));
  }

  @Test
  public void aSenderThatIsKilledMaySendEverythingAgain() throws Exception {
    Outputs<Row> rows = readWithGracePeriod();
    PipelineResult job = pipeline.run();
    String file = file("a.csv", "1,ann,1\n2,bob,2\n");
    // At this rate the sender sends its first line, and is killed long before its second.
    Program first = send(file, "--no-header", "--rate=0.001");
    Runs.await(() -> !rows.values().isEmpty());
    first.close();
    assertThat(send(file, "--no-header").finish(), endsWith("The job took 2 rows."));
    assertDone(job);
    assertThat(rows.values(), containsInAnyOrder(purchase(1, "ann", 1), purchase(2, "bob", 2)));
  }

  @Test
  public void optionsSettleWhatTheBytesLeaveOpen() throws Exception {
    Schema schema =
        Schema.builder()
            .addDateTimeField("time")
            .addInt64Field("change")
            .addNullableField("note", FieldType.STRING)
            .build();
    Outputs<Row> rows =
        Outputs.of(
            pipeline.apply(
                StreamIO.read(address, schema)
                    .withSenders(2)
                    .withDecimalSeparator(',')
                    .withOptionalFields("note")
                    .withProtobufType("change", "sint64")));
    PipelineResult job = pipeline.run();
    // With a decimal comma, 1.234 is 1234.
    send(file("a.csv", "Stock\ntime;change;shelf\n2024/01/31 9:30:00;1.234;7\n")).finish();
    // A protobuf message of 4 bytes: field 1 is 1, and field 2 is 3, which as a sint64 means -2.
    send(file("a.pb", "\4\10\1\20\3")).finish();
    assertDone(job);
    assertThat(
        rows.values().stream().map(row -> row.getInt64("change")).toList(),
        containsInAnyOrder(1234L, -2L));
  }

  @Test
  public void theManualsProgramBuildsOutsideTheCheckoutAndSends() throws Exception {
    String manual = Files.readString(Path.of("../docs/ingress.md"));
    file("till.cc", manual.split("```cpp\n", -1)[1].split("```", -1)[0]);
    String build = manual.lines().filter(line -> line.contains("g++")).findFirst().orElseThrow();
    String script = "cp -r \"$1\" dist-sender && SENDER=$PWD/dist-sender && " + build;
    String library = Path.of("../dist/sender").toAbsolutePath().toString();
    ProcessBuilder command = new ProcessBuilder().directory(folder.getRoot());
    assertEquals("0: ", new Program(command.command("sh", "-c", script, "sh", library)).finish());

    Outputs<Row> rows = Outputs.of(pipeline.apply(StreamIO.read(address, PURCHASE)));
    PipelineResult job = pipeline.run();
    assertEquals("0: 2 rows", new Program(command.command("./till", address)).finish());
    assertDone(job);
    assertThat(
        rows.values().stream().map(row -> row.getString("user")).toList(),
        containsInAnyOrder("ann", "bob"));
  }
}
