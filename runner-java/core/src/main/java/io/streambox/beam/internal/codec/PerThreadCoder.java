package io.streambox.beam.internal.codec;

import io.streambox.beam.internal.beam.JavaSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.StructuredCoder;
import org.jspecify.annotations.Nullable;

/**
 * Gives each thread its own copy of a coder. Beam requires coders to be thread-safe, but Flink
 * gives each subtask a copy, so many coders with a scratch buffer work there unnoticed.
 */
@SuppressWarnings("deprecation") // A coder may still override the methods that take a context.
public final class PerThreadCoder<T extends @Nullable Object> extends StructuredCoder<T> {
  private final Coder<T> original;
  private final transient ThreadLocal<Coder<T>> copies;

  private PerThreadCoder(Coder<T> original) {
    this.original = original;
    this.copies = ThreadLocal.withInitial(() -> JavaSerialization.copy(original));
  }

  /** Returns a coder that is equivalent to {@code coder}, and that any thread may use. */
  @SuppressWarnings("unchecked")
  public static <T extends @Nullable Object> Coder<T> of(Coder<?> coder) {
    return isStateless(coder) ? (Coder<T>) coder : new PerThreadCoder<>((Coder<T>) coder);
  }

  /**
   * Whether the coder has no state, so that threads can share it. Beam's structured and atomic
   * coders hold nothing but their component coders. Its other coders hold the user's functions,
   * which may have state.
   */
  private static boolean isStateless(Coder<?> coder) {
    return coder.getClass().getName().startsWith("org.apache.beam.sdk.")
        && coder instanceof StructuredCoder<?> structured
        && structured.getComponents().stream().allMatch(PerThreadCoder::isStateless);
  }

  @Override
  public void encode(T value, OutputStream out) throws IOException {
    copies.get().encode(value, out);
  }

  @Override
  public void encode(T value, OutputStream out, Context context) throws IOException {
    copies.get().encode(value, out, context);
  }

  @Override
  public T decode(InputStream in) throws IOException {
    return copies.get().decode(in);
  }

  @Override
  public T decode(InputStream in, Context context) throws IOException {
    return copies.get().decode(in, context);
  }

  @Override
  public boolean consistentWithEquals() {
    return original.consistentWithEquals();
  }

  @Override
  public Object structuralValue(T value) {
    return copies.get().structuralValue(value);
  }

  @Override
  public List<? extends Coder<?>> getCoderArguments() {
    return List.of(original);
  }

  @Override
  public void verifyDeterministic() throws NonDeterministicException {
    original.verifyDeterministic();
  }
}
