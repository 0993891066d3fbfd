package io.streambox.beam.internal.step;

import io.streambox.beam.internal.bundle.Metadata;
import java.io.IOException;
import java.util.List;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.DoFnSchemaInformation;
import org.apache.beam.sdk.transforms.reflect.DoFnSignatures;
import org.apache.beam.sdk.util.SerializableUtils;
import org.jspecify.annotations.Nullable;

/** A ParDo whose DoFn is called through Beam's DoFnInvoker. */
public final class ParDoStep implements StepFactory {
  /** One of the ParDo's outputs. They are listed in the order of the step's, main first. */
  public record Output(String tag, Coder<?> coder) {}

  private final byte[] serializedFn;
  private final DoFnSchemaInformation schemas;
  private final List<Output> outputs;
  private final SideInputs sideInputs;
  private final ClassCopy<Receiver> call = ClassCopy.ofReceiver(ProcessElementCall.class);
  private final @Nullable ClassCopy<Receiver> explode;

  /** With side inputs, the step must be the first of its stage. */
  public ParDoStep(
      DoFn<?, ?> doFn, DoFnSchemaInformation schemas, List<Output> outputs, SideInputs sideInputs) {
    this.serializedFn = SerializableUtils.serializeToByteArray(doFn);
    this.schemas = schemas;
    this.outputs = outputs;
    this.sideInputs = sideInputs;
    boolean seesWindow =
        DoFnSignatures.signatureForDoFn(doFn).processElement().observesWindow()
            || !sideInputs.isEmpty();
    this.explode = seesWindow ? ClassCopy.ofReceiver(ExplodeWindowsStep.class) : null;
  }

  @Override
  @SuppressWarnings("unchecked")
  public Receiver create(StepContext context, List<Receiver> receivers) throws IOException {
    DoFn<Object, Object> doFn =
        (DoFn<Object, Object>) SerializableUtils.deserializeFromByteArray(serializedFn, "DoFn");
    SideInputs.Reader sideInputReader = sideInputs.newReader(context);
    DoFnInstance instance =
        new DoFnInstance(
            context,
            doFn,
            SerializableUtils.clone(schemas),
            new DoFnOutputs(context, outputs, receivers, doFn),
            sideInputReader);
    context.register(instance);
    Receiver first = sideInputReader.guard(call.newInstance(instance, null, 0L, Metadata.INITIAL));
    return explode == null ? first : explode.newInstance(first);
  }
}
