package io.streambox.tests.parity;

import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.joda.time.Instant;

/**
 * The records that most of {@link ParitySuite}'s programs read: three hours of a game, a little out
 * of order. Each is a line of {@code user,team,score,millis,id,word}, which begins as Beam's game
 * examples expect.
 */
final class Events {
  static final int COUNT = 6000;
  private static final long START = Instant.parse("2024-03-01T00:00:00Z").getMillis();
  private static final int STEP_MILLIS = 1790;
  private static final int MAX_DISORDER_MILLIS = 30_000;
  private static final List<String> SYLLABLES = List.of("ba", "be", "ko", "ł", "mi", "ña", "tu");

  static final List<String> ALL = generate();

  private Events() {}

  private static List<String> generate() {
    Random random = new Random(1);
    return IntStream.range(0, COUNT)
        .mapToObj(
            id -> {
              // The first few users play much more than the rest.
              int user = random.nextInt(1 + random.nextInt(30));
              long millis = watermarkBefore(id).getMillis() + random.nextInt(MAX_DISORDER_MILLIS);
              return "user%d,team%d,%d,%d,%d,%s"
                  .formatted(user, user % 4, random.nextInt(1, 200), millis, id, word(random));
            })
        .toList();
  }

  static String word(Random random) {
    StringBuilder word = new StringBuilder();
    for (int left = random.nextInt(1, 4); left > 0; left--) {
      word.append(SYLLABLES.get(random.nextInt(1 + random.nextInt(SYLLABLES.size()))));
    }
    return word.toString();
  }

  /** Returns a time that neither this event nor any later event is before. */
  static Instant watermarkBefore(int id) {
    return Instant.ofEpochMilli(START + (long) id * STEP_MILLIS);
  }

  static String user(String event) {
    return field(event, 0);
  }

  static String team(String event) {
    return field(event, 1);
  }

  static Instant time(String event) {
    return Instant.ofEpochMilli(Long.parseLong(field(event, 3)));
  }

  static long id(String event) {
    return Long.parseLong(field(event, 4));
  }

  /** Returns the event's last field, a random word. */
  static String tag(String event) {
    return field(event, 5);
  }

  private static String field(String event, int index) {
    return event.split(",", -1)[index];
  }
}
