package io.streambox.benchmarks.connectors;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.values.TypeDescriptor;

/** Parses JSON into a class with Jackson. */
final class ParseJsonFn<T> extends DoFn<String, T> {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final Class<T> type;

  ParseJsonFn(Class<T> type) {
    this.type = type;
  }

  @ProcessElement
  public void process(@Element String json, OutputReceiver<T> out) throws IOException {
    out.output(JSON.readValue(json, type));
  }

  @Override
  public TypeDescriptor<T> getOutputTypeDescriptor() {
    return TypeDescriptor.of(type);
  }
}
