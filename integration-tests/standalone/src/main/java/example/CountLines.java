package example;

import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.ToString;

/** Counts the equal lines of input.txt into counts.txt. It knows nothing of any runner. */
public final class CountLines {
  private CountLines() {}

  public static void main(String[] args) {
    Pipeline pipeline = Pipeline.create(PipelineOptionsFactory.fromArgs(args).create());
    pipeline
        .apply(TextIO.read().from("input.txt"))
        .apply(Count.perElement())
        .apply(ToString.kvs("="))
        .apply(TextIO.write().to("counts.txt").withoutSharding());
    pipeline.run().waitUntilFinish();
  }
}
