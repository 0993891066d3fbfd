package io.streambox.beam.internal.beam.dofn;

import io.streambox.beam.internal.beam.PrivateFields;
import io.streambox.beam.internal.files.TemporaryFolder;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.VoidCoder;
import org.apache.beam.sdk.io.FileBasedSink.WriteOperation;
import org.apache.beam.sdk.io.WriteFiles;
import org.apache.beam.sdk.transforms.DoFn;
import org.jspecify.annotations.Nullable;

/**
 * One of the private DoFns of Beam's WriteFiles that handle temporary files, with the copy of the
 * transform that was serialised with it. All code that depends on those classes' private fields is
 * here.
 */
public record WriteFilesFn(DoFn<?, ?> doFn, Role role, WriteFiles<?, ?, ?> write) {
  private static final String PREFIX = WriteFiles.class.getName() + "$";

  /** The library's DynamicDestinations that give every record the destination null. */
  private static final Set<String> CONSTANT_DESTINATIONS =
      Set.of(
          "org.apache.beam.sdk.io.DynamicFileDestinations$ConstantFilenamePolicy",
          "org.apache.beam.sdk.extensions.avro.io.ConstantAvroDestination");

  /** FileIO's DynamicDestinations, which do so too unless the write is {@code writeDynamic}. */
  private static final String FILE_IO_DESTINATIONS =
      "org.apache.beam.sdk.io.FileIO$Write$ViaFileBasedSink$DynamicDestinationsAdapter";

  public enum Role {
    /** Writes a file for each Beam bundle and destination. */
    WRITE_BUNDLES("WriteUnshardedTempFilesFn"),
    /**
     * Writes a file for each element, which is the key of one of WriteFiles' shards and its
     * records.
     */
    WRITE_SHARDS("WriteShardsIntoTempFilesFn"),
    /** Gives each file in a list its final name. */
    FINALIZE("FinalizeTempFileBundles$FinalizeFn");

    private final String className;

    Role(String className) {
      this.className = className;
    }
  }

  /** Returns null if the DoFn is not one of those in {@link Role}. */
  public static @Nullable WriteFilesFn of(DoFn<?, ?> doFn) {
    for (Role role : Role.values()) {
      if (doFn.getClass().getName().equals(PREFIX + role.className)) {
        // The compiler's field this$0 refers to the WriteFiles that encloses an inner class.
        // FinalizeFn is nested one level deeper, and its this$1 refers to the class in between.
        Object inner = role == Role.FINALIZE ? read(doFn, doFn.getClass(), "this$1") : doFn;
        return new WriteFilesFn(
            doFn, role, (WriteFiles<?, ?, ?>) read(inner, inner.getClass(), "this$0"));
      }
    }
    return null;
  }

  public boolean leavesShardsToRunner() {
    return write.getComputeNumShards() == null && write.getNumShardsProvider() == null;
  }

  /** Whether the user has said how large a stream's files are, or how long they may wait. */
  public boolean hasBatchSettings() {
    return Stream.of("batchSize", "batchSizeBytes", "batchMaxBufferingDuration")
        .anyMatch(name -> PrivateFields.read(write, name) != null);
  }

  /**
   * Returns whether every record's destination is null, and is encoded as no bytes. The role must
   * be {@link Role#WRITE_BUNDLES}.
   */
  public boolean hasOneDestination() {
    Object destinations = write.getSink().getDynamicDestinations();
    String type = destinations.getClass().getName();
    Object fileIo =
        type.equals(FILE_IO_DESTINATIONS) ? PrivateFields.read(destinations, "spec") : null;
    boolean isConstant =
        fileIo == null
            ? CONSTANT_DESTINATIONS.contains(type)
            : Boolean.FALSE.equals(PrivateFields.read(fileIo, "dynamic"));
    return isConstant && destinationCoder().getClass() == VoidCoder.class;
  }

  /**
   * Returns Beam's DoFn that keys records by their destination's hash. The role must be {@link
   * Role#WRITE_BUNDLES}.
   */
  public DoFn<?, ?> newDestinationFn() {
    return newFn("KeyByDestinationHash", write, recordCoder(), destinationCoder());
  }

  private Object destinationCoder() {
    return read(doFn, doFn.getClass(), "destinationCoder");
  }

  /** Returns a DoFn with the role {@link Role#WRITE_SHARDS} for the same transform. */
  public DoFn<?, ?> newShardWriter() {
    return newFn(Role.WRITE_SHARDS.className, write, recordCoder());
  }

  /** Returns the coder of the records to write. The role must not be {@link Role#FINALIZE}. */
  public Coder<?> recordCoder() {
    return (Coder<?>) read(doFn, doFn.getClass(), "inputCoder");
  }

  /**
   * Returns the random id that Beam chose for the temporary folder, or null if the sink has named
   * its own folder.
   */
  public @Nullable UUID folderId() {
    return folderKind().name().equals("NONE")
        ? null
        : (UUID) read(operation(), WriteOperation.class, "subdirUUID");
  }

  /**
   * Makes this copy of the transform keep its temporary files in a folder with this id, so that the
   * whole folder can be removed later. Beam's windowed writes would otherwise share a folder with
   * every other job.
   */
  public TemporaryFolder useFolder(UUID id) {
    set(operation(), "subdirUUID", id);
    set(operation(), "tempSubdirType", Enum.valueOf(folderKind().getDeclaringClass(), "UNIQUE"));
    return new TemporaryFolder(operation());
  }

  private WriteOperation<?, ?> operation() {
    return (WriteOperation<?, ?>) read(write, WriteFiles.class, "writeOperation");
  }

  /**
   * Returns a constant of Beam's private enum that says whether the temporary files have a
   * subfolder, and whether other writes share it.
   */
  private Enum<?> folderKind() {
    return (Enum<?>) read(operation(), WriteOperation.class, "tempSubdirType");
  }

  private static Object read(Object object, Class<?> declarer, String name) {
    return Objects.requireNonNull(
        PrivateFields.read(object, declarer, name), () -> unknownLayout(name));
  }

  private static void set(WriteOperation<?, ?> operation, String name, Object value) {
    try {
      Field field = WriteOperation.class.getDeclaredField(name);
      field.setAccessible(true);
      field.set(operation, value);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(unknownLayout(name), e);
    }
  }

  private static DoFn<?, ?> newFn(String name, Object... arguments) {
    try {
      Constructor<?> constructor = Class.forName(PREFIX + name).getDeclaredConstructors()[0];
      constructor.setAccessible(true);
      return (DoFn<?, ?>) constructor.newInstance(arguments);
    } catch (ReflectiveOperationException | IllegalArgumentException e) {
      throw new IllegalStateException(unknownLayout(name), e);
    }
  }

  private static String unknownLayout(String name) {
    return "StreamBox cannot write files with this release of Beam, whose WriteFiles has changed '"
        + name
        + "'";
  }
}
