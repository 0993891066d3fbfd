package example;

import java.util.Locale;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TypeDescriptors;

/** Counts words, in capitals and with a suffix. test_cross_language.py uses it from Python. */
public final class Shout extends PTransform<PCollection<String>, PCollection<KV<String, Long>>> {
  private final String suffix;

  public Shout(String suffix) {
    this.suffix = suffix;
  }

  @Override
  public PCollection<KV<String, Long>> expand(PCollection<String> words) {
    return words
        .apply(
            MapElements.into(TypeDescriptors.strings())
                .via(word -> word.toUpperCase(Locale.ROOT) + suffix))
        .apply(Count.perElement());
  }
}
