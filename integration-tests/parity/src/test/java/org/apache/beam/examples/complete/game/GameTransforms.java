package org.apache.beam.examples.complete.game;

import static org.apache.beam.sdk.values.TypeDescriptors.integers;
import static org.apache.beam.sdk.values.TypeDescriptors.kvs;
import static org.apache.beam.sdk.values.TypeDescriptors.strings;

import org.apache.beam.examples.complete.game.UserScore.GameActionInfo;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.WithKeys;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.joda.time.Duration;

/**
 * The transforms of Beam's streaming game examples, from lines to lines, with the defaults of their
 * options. This is in the examples' package because several of them are not public.
 */
public final class GameTransforms {
  private static final Duration TEAM_WINDOW = Duration.standardHours(1);
  private static final Duration ALLOWED_LATENESS = Duration.standardHours(2);
  private static final int THRESHOLD = 5000;

  private GameTransforms() {}

  public static PCollection<String> teamScores(PCollection<String> lines) {
    return format(
        parse(lines).apply(new LeaderBoard.CalculateTeamScores(TEAM_WINDOW, ALLOWED_LATENESS)));
  }

  public static PCollection<String> userScores(PCollection<String> lines) {
    return format(parse(lines).apply(new LeaderBoard.CalculateUserScores(ALLOWED_LATENESS)));
  }

  public static PCollection<String> spammers(PCollection<String> lines) {
    return format(
        parse(lines)
            .apply(
                MapElements.into(kvs(strings(), integers()))
                    .via(action -> KV.of(action.getUser(), action.getScore())))
            .apply(new GameStats.CalculateSpammyUsers()));
  }

  /**
   * The total with which a team passes a threshold depends on the order of its events, so the total
   * is rounded down.
   */
  public static PCollection<String> thresholdsPassed(PCollection<String> lines) {
    return parse(lines)
        .apply(WithKeys.of(GameActionInfo::getTeam).withKeyType(strings()))
        .apply(ParDo.of(new StatefulTeamScore.UpdateTeamScoreFn(THRESHOLD)))
        .apply(
            MapElements.into(strings())
                .via(total -> total.getKey() + " " + total.getValue() / THRESHOLD * THRESHOLD));
  }

  private static PCollection<GameActionInfo> parse(PCollection<String> lines) {
    return lines.apply(ParDo.of(new UserScore.ParseEventFn()));
  }

  private static PCollection<String> format(PCollection<KV<String, Integer>> scores) {
    return scores.apply(
        "Format",
        MapElements.into(strings()).via(score -> score.getKey() + " " + score.getValue()));
  }
}
