package io.streambox.beam.internal.options;

import com.sun.management.OperatingSystemMXBean;
import io.streambox.beam.internal.proto.Hbm;
import java.lang.management.ManagementFactory;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads the flags about memory: the budget, spilling, high-bandwidth memory (HBM) and the target
 * delay, which is how soon output should follow the watermark. A value that makes no sense throws
 * an {@link IllegalArgumentException} that names its flag.
 */
final class MemoryFlags {
  private static final long MIN_BYTES = 1 << 20;
  private static final long MIN_DEFAULT_BUDGET_BYTES = 128 << 20;
  private static final Pattern QUANTITY = Pattern.compile("(\\d{1,18}(?:\\.\\d+)?) ?([a-z]*)");
  private static final Map<String, Long> MILLIS_PER_UNIT =
      Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "min", 60_000L, "h", 3_600_000L);
  private static final Map<String, Long> BYTES_PER_UNIT = byteUnits();

  private static final Map<String, Hbm.Structure> STRUCTURES =
      Map.of(
          "records", Hbm.Structure.RECORDS,
          "kpas", Hbm.Structure.KPAS,
          "windows", Hbm.Structure.WINDOWS,
          "hashtables", Hbm.Structure.HASH_TABLES,
          "aggregates", Hbm.Structure.AGGREGATES);
  private static final Map<String, Hbm.Placement> PLACEMENTS =
      Map.of(
          "hbm", Hbm.Placement.HBM, "dram", Hbm.Placement.DRAM, "balanced", Hbm.Placement.BALANCED);

  private MemoryFlags() {}

  private static Map<String, Long> byteUnits() {
    Map<String, Long> units = new HashMap<>(Map.of("", 1L, "b", 1L));
    long bytes = 1;
    for (String prefix : List.of("k", "m", "g", "t")) {
      bytes *= 1024;
      for (String suffix : List.of("", "i", "b", "ib")) {
        units.put(prefix + suffix, bytes);
      }
    }
    return Map.copyOf(units);
  }

  /** Parses a number followed by one of the units. Returns a negative value for any other text. */
  private static long quantity(@Nullable String flag, Map<String, Long> units) {
    Matcher parts = QUANTITY.matcher(String.valueOf(flag).trim().toLowerCase(Locale.ROOT));
    Long unit = parts.matches() ? units.get(parts.group(2)) : null;
    if (unit == null) {
      return -1;
    }
    BigDecimal amount = new BigDecimal(parts.group(1)).multiply(BigDecimal.valueOf(unit));
    return amount.min(BigDecimal.valueOf(Long.MAX_VALUE)).longValue();
  }

  private static IllegalArgumentException refusal(String name, String rule, @Nullable String flag) {
    return new IllegalArgumentException(
        "--" + name + " must be " + rule + ", but is '" + flag + "'");
  }

  static long budgetBytes(@Nullable String flag) {
    if (flag == null) {
      long machine =
          ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
      return Math.max((machine - Runtime.getRuntime().maxMemory()) / 2, MIN_DEFAULT_BUDGET_BYTES);
    }
    long bytes = quantity(flag, BYTES_PER_UNIT);
    if (bytes < MIN_BYTES) {
      throw refusal("streamboxMemory", "a size of at least 1m, such as 512m or 4g", flag);
    }
    return bytes;
  }

  /**
   * Returns the spill directory, or throws if it cannot be written to. The directory is made only
   * when it is needed, so its nearest existing ancestor is checked in its place.
   */
  static Path spillDirectory(@Nullable String flag) {
    if (flag == null) {
      return Path.of(System.getProperty("java.io.tmpdir")).toAbsolutePath();
    }
    Path directory = Path.of(flag).toAbsolutePath();
    Path existing = directory;
    while (existing != null && !Files.exists(existing)) {
      existing = existing.getParent();
    }
    if (flag.isEmpty()
        || existing == null
        || !Files.isDirectory(existing)
        || !Files.isWritable(existing)) {
      throw refusal("streamboxSpillDir", "a directory that can be written to", flag);
    }
    return directory;
  }

  static Hbm hbm(@Nullable String budget, @Nullable String placement) {
    Hbm.Builder hbm = Hbm.newBuilder();
    if (budget != null) {
      long bytes = quantity(budget, BYTES_PER_UNIT);
      if (bytes != 0 && bytes < MIN_BYTES) {
        throw refusal("streamboxHbm", "0 or a size of at least 1m, such as 4g", budget);
      }
      hbm.setBudgetBytes(bytes);
    }
    if (placement != null) {
      for (String override : placement.split(",", -1)) {
        hbm.addOverrides(override(override));
      }
    }
    return hbm.build();
  }

  /** Parses an entry of {@code --streamboxPlacement}, which says where one data structure goes. */
  private static Hbm.Override override(String text) {
    String[] parts = text.toLowerCase(Locale.ROOT).split("=", 2);
    Hbm.Structure structure = STRUCTURES.get(parts[0].trim());
    Hbm.Placement placement = parts.length < 2 ? null : PLACEMENTS.get(parts[1].trim());
    if (structure == null || placement == null) {
      throw refusal(
          "streamboxPlacement",
          "a list of records, kpas, windows, hashtables or aggregates, each with =hbm, =dram or =balanced",
          text);
    }
    return Hbm.Override.newBuilder().setStructure(structure).setPlacement(placement).build();
  }

  static long targetDelayMillis(@Nullable String flag) {
    long millis = quantity(flag, MILLIS_PER_UNIT);
    if (millis < 1) {
      throw refusal("streamboxTargetDelay", "a time of at least 1ms, such as 500ms or 2s", flag);
    }
    return millis;
  }
}
