package io.streambox.beam.internal.status;

import java.util.Locale;

/** Formats durations and counts for people to read. */
final class Units {
  private Units() {}

  static String duration(long seconds) {
    if (seconds < 60) {
      return seconds + " s";
    }
    return seconds < 3600
        ? seconds / 60 + " min " + seconds % 60 + " s"
        : seconds / 3600 + " h " + seconds % 3600 / 60 + " min";
  }

  static String count(double number) {
    if (number < 1e3) {
      return Long.toString(Math.round(number));
    }
    int thousands = Math.min((int) Math.log10(number) / 3, 4);
    return String.format(
        Locale.ROOT, "%.1f%c", number / Math.pow(1e3, thousands), "kMGT".charAt(thousands - 1));
  }
}
