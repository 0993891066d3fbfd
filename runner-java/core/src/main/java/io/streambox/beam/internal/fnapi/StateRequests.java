package io.streambox.beam.internal.fnapi;

import io.streambox.beam.internal.engine.Engine;
import io.streambox.beam.internal.engine.Page;
import io.streambox.beam.internal.engine.Pages;
import io.streambox.beam.internal.engine.Task;
import io.streambox.beam.internal.state.KeyRange;
import io.streambox.beam.internal.state.LazyIterables;
import io.streambox.beam.internal.state.StateVariable;
import io.streambox.beam.internal.step.sideinput.SideInput;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.StateKey;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.StateRequest;
import org.apache.beam.model.fnexecution.v1.BeamFnApi.StateResponse;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.util.VarInt;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.UnsafeByteOperations;
import org.jspecify.annotations.Nullable;

/**
 * Serves one Beam bundle's requests for user state, side inputs and large groups. A large group is
 * the values of one key from a grouping, when they are too many to send in the element, so that the
 * SDK harness reads them as a state-backed iterable. Only the task's thread may use this class.
 */
final class StateRequests {
  private final SideInputRequests sideInputs;
  private final @Nullable WorkItems workItems;
  private final Engine engine;
  private final Task task;
  private final PagedStateReads pages = new PagedStateReads();
  private long userStateBytesRead;

  StateRequests(
      List<SideInput> sideInputs, @Nullable WorkItems workItems, Engine engine, Task task) {
    this.sideInputs = new SideInputRequests(sideInputs, engine, task);
    this.workItems = workItems;
    this.engine = engine;
    this.task = task;
  }

  StateResponse.Builder respond(StateRequest request) throws IOException {
    StateKey key = request.getStateKey();
    return switch (key.getTypeCase()) {
      case RUNNER -> handleRunnerKey(request, key.getRunner().getKey().toStringUtf8());
      case ITERABLE_SIDE_INPUT ->
          read(request, () -> sideInputs.values(key.getIterableSideInput()));
      case MULTIMAP_SIDE_INPUT ->
          read(request, () -> sideInputs.values(key.getMultimapSideInput()));
      case MULTIMAP_KEYS_SIDE_INPUT ->
          read(request, () -> sideInputs.keys(key.getMultimapKeysSideInput()));
      case BAG_USER_STATE -> {
        StateKey.BagUserState bag = key.getBagUserState();
        yield handleList(
            request,
            variable(bag.getKey(), bag.getWindow(), bag.getUserStateId()),
            KeyRange.NO_KEY);
      }
      case MULTIMAP_USER_STATE -> {
        StateKey.MultimapUserState map = key.getMultimapUserState();
        yield handleList(
            request,
            variable(map.getKey(), map.getWindow(), map.getUserStateId()),
            map.getMapKey().toByteArray());
      }
      case MULTIMAP_KEYS_USER_STATE -> {
        StateKey.MultimapKeysUserState map = key.getMultimapKeysUserState();
        StateVariable variable = variable(map.getKey(), map.getWindow(), map.getUserStateId());
        yield request.hasClear()
            ? clear(variable, KeyRange.ALL)
            : read(
                request,
                () ->
                    LazyIterables.map(
                        variable.read(KeyRange.ALL, Engine.Detail.KEYS),
                        entry -> ByteString.copyFrom(entry.key())));
      }
      case MULTIMAP_ENTRIES_USER_STATE -> handleEntries(request, key.getMultimapEntriesUserState());
      case ORDERED_LIST_USER_STATE -> handleOrderedList(request, key.getOrderedListUserState());
      default ->
          throw new HarnessException(
              "The SDK harness asked for state of the kind "
                  + key.getTypeCase()
                  + ", which the runner does not offer");
    };
  }

  /** Returns how many bytes of user state the harness has asked for, one variable at a time. */
  long userStateBytesRead() {
    return userStateBytesRead;
  }

  private StateResponse.Builder handleRunnerKey(StateRequest request, String key)
      throws IOException {
    if (!key.equals(BatchedState.KEY)) {
      return read(request, () -> group(key));
    } else if (!request.hasAppend()) {
      return read(request, () -> BatchedState.read(workItems()));
    }
    BatchedState.apply(request.getAppend().getData(), workItems());
    return appended();
  }

  /**
   * Returns a large group's encoded values. The engine's token for a group is its task's id, a
   * colon, and the group's index among the task's inputs.
   */
  private Iterable<ByteString> group(String token) {
    String ofThisTask = task.id() + ":";
    if (!token.startsWith(ofThisTask)) {
      throw new HarnessException("A large group can be read only until its bundle finishes");
    }
    Page first = engine.readGroup(task, Integer.parseInt(token.substring(ofThisTask.length())));
    return LazyIterables.map(
        new Pages(engine, task, first),
        page ->
            UnsafeByteOperations.unsafeWrap(
                page.bytes(), page.offset(), page.bytes().length - page.offset()));
  }

  private StateVariable variable(ByteString key, ByteString window, String id) throws IOException {
    return workItems().variable(key, window, id);
  }

  private WorkItems workItems() {
    return Objects.requireNonNull(workItems, "The SDK harness used state in a stage with none");
  }

  /**
   * Reads, clears or appends to a list of values: a bag, or the values of one key in a multimap.
   */
  private StateResponse.Builder handleList(
      StateRequest request, StateVariable variable, byte[] key) {
    if (!request.hasAppend()) {
      return readOrClear(request, variable, KeyRange.only(key));
    }
    byte[] values = request.getAppend().getData().toByteArray();
    if (values.length == 0 && request.getStateKey().hasMultimapUserState()) {
      // A set's member has an empty value. It is stored as one byte of padding, so that it can be
      // counted.
      values = new byte[1];
    }
    if (values.length > 0) {
      variable.append(key, values, values.length);
    }
    return appended();
  }

  private StateResponse.Builder handleEntries(
      StateRequest request, StateKey.MultimapEntriesUserState map) throws IOException {
    StateVariable variable = variable(map.getKey(), map.getWindow(), map.getUserStateId());
    if (request.hasClear()) {
      return clear(variable, KeyRange.ALL);
    }
    Coder<?> values = workItems().valueCoderOf(map.getUserStateId());
    return read(
        request,
        () ->
            LazyIterables.map(
                variable.read(KeyRange.ALL, Engine.Detail.VALUES),
                entry -> MultimapEntries.encode(entry, values)));
  }

  /**
   * Serves an ordered list. Each of its values is a varint sort key followed by length-prefixed
   * bytes, and is stored whole, sort key included.
   */
  private StateResponse.Builder handleOrderedList(
      StateRequest request, StateKey.OrderedListUserState list) throws IOException {
    StateVariable variable = variable(list.getKey(), list.getWindow(), list.getUserStateId());
    if (!request.hasAppend()) {
      return readOrClear(
          request,
          variable,
          KeyRange.ofSortKeys(list.getRange().getStart(), list.getRange().getEnd()));
    }
    appendOrdered(variable, request.getAppend().getData().toByteArray());
    return appended();
  }

  /** Appends each of an ordered list's encoded values under its own sort key. */
  static void appendOrdered(StateVariable variable, byte[] values) throws IOException {
    for (InputStream in = new ByteArrayInputStream(values); in.available() > 0; ) {
      int start = values.length - in.available();
      long sortKey = VarInt.decodeLong(in);
      in.skipNBytes(VarInt.decodeLong(in));
      byte[] value = Arrays.copyOfRange(values, start, values.length - in.available());
      variable.append(KeyRange.sortKey(sortKey), value, value.length);
    }
  }

  private StateResponse.Builder readOrClear(
      StateRequest request, StateVariable variable, KeyRange range) {
    if (request.hasClear()) {
      return clear(variable, range);
    }
    StateResponse.Builder response =
        read(
            request,
            () ->
                LazyIterables.map(
                    variable.read(range, Engine.Detail.VALUES),
                    entry ->
                        UnsafeByteOperations.unsafeWrap(
                            entry.bytes(), entry.offset(), entry.size())));
    userStateBytesRead += response.getGet().getData().size();
    return response;
  }

  private StateResponse.Builder read(StateRequest request, Supplier<Iterable<ByteString>> chunks) {
    return StateResponse.newBuilder().setGet(pages.read(request, chunks));
  }

  private static StateResponse.Builder clear(StateVariable variable, KeyRange range) {
    variable.erase(range);
    return StateResponse.newBuilder().setClear(BeamFnApi.StateClearResponse.getDefaultInstance());
  }

  private static StateResponse.Builder appended() {
    return StateResponse.newBuilder().setAppend(BeamFnApi.StateAppendResponse.getDefaultInstance());
  }
}
