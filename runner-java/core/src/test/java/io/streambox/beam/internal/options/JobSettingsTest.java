package io.streambox.beam.internal.options;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.streambox.beam.internal.proto.Hbm;
import java.util.List;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.junit.Test;

public class JobSettingsTest {
  private static JobSettings parse(String... flags) {
    return JobSettings.from(PipelineOptionsFactory.fromArgs(flags).create());
  }

  @Test
  public void readsSizesAsPeopleWriteThem() {
    for (String size : List.of("1536m", "1536MB", "1.5g", "1.5 GiB", "1572864k", "1610612736")) {
      assertEquals(size, 1536L << 20, parse("--streamboxMemory=" + size).memoryBytes());
    }
  }

  @Test
  public void readsHowToUseHbm() {
    assertEquals(Hbm.getDefaultInstance(), parse().hbm());
    assertEquals(1000, parse().targetDelayMillis());
    JobSettings settings =
        parse(
            "--streamboxHbm=0",
            "--streamboxPlacement=hashTables=dram, records=HBM",
            "--streamboxTargetDelay=0.25s");
    assertEquals(
        Hbm.newBuilder()
            .setBudgetBytes(0)
            .addOverrides(
                Hbm.Override.newBuilder()
                    .setStructure(Hbm.Structure.HASH_TABLES)
                    .setPlacement(Hbm.Placement.DRAM))
            .addOverrides(
                Hbm.Override.newBuilder()
                    .setStructure(Hbm.Structure.RECORDS)
                    .setPlacement(Hbm.Placement.HBM))
            .build(),
        settings.hbm());
    assertEquals(250, settings.targetDelayMillis());
  }

  @Test
  public void readsFlinksFlags() {
    JobSettings settings =
        parse(
            "--parallelism=7", "--maxParallelism=9", "--maxBundleSize=3", "--maxBundleTimeMills=5");
    assertEquals(
        List.of(7, 9, 3L, 5L),
        List.of(
            settings.threads(),
            settings.keyGroups(),
            settings.maxBundleSize(),
            settings.maxBundleMillis()));
    assertEquals(Runtime.getRuntime().availableProcessors(), parse("--parallelism=-1").threads());
  }

  @Test
  public void aBadValueIsRefusedByItsFlagsName() {
    for (String flag :
        List.of(
            "--streamboxMemory=lots",
            "--streamboxHbm=4",
            "--streamboxHbm=-1g",
            "--streamboxPlacement=kpas",
            "--streamboxPlacement=kpas=disk",
            "--streamboxPlacement=tuples=hbm",
            "--streamboxPlacement=kpas=hbm,",
            "--streamboxTargetDelay=5",
            "--streamboxTargetDelay=0s",
            "--streamboxMemory=512",
            "--streamboxMemory=-1g",
            "--streamboxGrouping=tree",
            "--streamboxStages=jit",
            "--streamboxTransport=udp",
            "--streamboxHarnessStartSeconds=0",
            "--parallelism=0",
            "--parallelism=5000",
            "--maxBundleSize=0")) {
      assertThat(
          assertThrows(IllegalArgumentException.class, () -> parse(flag)).getMessage(),
          containsString(flag.substring(0, flag.indexOf('='))));
    }
  }
}
