package io.streambox.beam.internal.beam.dofn;

import io.streambox.beam.internal.bundle.EventTime;
import io.streambox.beam.internal.bundle.Metadata;
import io.streambox.beam.internal.codegen.ClassCopy;
import io.streambox.beam.internal.state.StateDeclarations;
import io.streambox.beam.internal.state.WorkItem;
import io.streambox.beam.internal.step.Lifecycle;
import io.streambox.beam.internal.step.Receiver;
import io.streambox.beam.internal.step.StepContext;
import io.streambox.beam.internal.step.sideinput.SideInputs;
import io.streambox.beam.internal.userstate.StateAndTimers;
import io.streambox.beam.internal.userstate.StateCodecs;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.state.TimeDomain;
import org.apache.beam.sdk.transforms.CombineWithContext;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.DoFnSchemaInformation;
import org.apache.beam.sdk.transforms.SerializableFunction;
import org.apache.beam.sdk.transforms.reflect.DoFnInvoker;
import org.apache.beam.sdk.transforms.reflect.DoFnInvokers;
import org.apache.beam.sdk.transforms.reflect.DoFnSignature;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.values.PCollectionView;
import org.apache.beam.sdk.values.TupleTag;
import org.joda.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One thread's copy of a DoFn, from setup to teardown, with its invoker, outputs, side inputs and
 * state.
 */
public final class DoFnInstance implements Lifecycle, DoFn.BundleFinalizer {
  // The public fields are for the copies of ProcessElementCall, which have other class loaders.
  public final StepContext context;
  final DoFn<Object, Object> doFn;
  public final DoFnInvoker<Object, Object> invoker;

  /** Converts an element to the type of each of the DoFn's schema parameters. */
  final List<SerializableFunction<?, ?>> elementConverters;

  public final DoFnOutputs outputs;
  final SideInputs.Reader sideInputs;

  public Receiver mainOutput;

  /** The window of the work item that a stateful DoFn is processing. */
  private @Nullable BoundedWindow window;

  private @Nullable StateAndTimers stateAndTimers;

  /** The numbers of the timer families that the DoFn declares as such, and not as plain timers. */
  private final BitSet declaredFamilies = new BitSet();

  /** Calls the DoFn's {@code @Setup} method. The instance takes ownership of {@code doFn}. */
  public DoFnInstance(
      StepContext context,
      DoFn<Object, Object> doFn,
      DoFnSchemaInformation schemas,
      DoFnOutputs outputs,
      SideInputs.Reader sideInputs) {
    this.context = context;
    this.doFn = doFn;
    this.elementConverters = schemas.getElementConverters();
    this.outputs = outputs;
    this.mainOutput = outputs.receiver(DoFnOutputs.MAIN);
    this.sideInputs = sideInputs;
    this.invoker = DoFnInvokers.tryInvokeSetupFor(doFn, context.options());
  }

  /**
   * Returns a factory of receivers that call {@code @ProcessElement}. Create one factory for each
   * step of the job, and share it among the threads. Each factory has its own copy of the class
   * {@link ProcessElementCall}, so that the JIT sees only that step's DoFn at the call site, and
   * can inline it.
   */
  public static Function<DoFnInstance, Receiver> newProcessElementSite() {
    ClassCopy<Receiver> call = ClassCopy.visible(Receiver.class, ProcessElementCall.class);
    // The receiver is a ProcessElementCall with no element, so these arguments are placeholders.
    return instance -> call.newInstance(instance, null, 0L, Metadata.INITIAL);
  }

  public StepContext context() {
    return context;
  }

  public SideInputs.Reader sideInputs() {
    return sideInputs;
  }

  /**
   * Creates the state objects and timers of a stateful DoFn. Call it once, before the first work
   * item. {@code allowedLateness} is in milliseconds.
   */
  public void addState(StateDeclarations declarations, StateCodecs codecs, long allowedLateness) {
    CombineWithContext.Context combineContext =
        new CombineWithContext.Context() {
          @Override
          public PipelineOptions getPipelineOptions() {
            return context.options();
          }

          @Override
          @SuppressWarnings("unchecked")
          public <T> @Nullable T sideInput(PCollectionView<T> view) {
            return (T) sideInputs.get(view, window);
          }
        };
    stateAndTimers =
        new StateAndTimers(
            declarations,
            id -> Signatures.stateSpec(doFn, id),
            codecs,
            allowedLateness,
            outputs.timestamps,
            combineContext);
    for (int family = 0; family < declarations.families().size(); family++) {
      String id = declarations.families().get(family).id();
      declaredFamilies.set(family, id.startsWith(DoFnSignature.TimerFamilyDeclaration.PREFIX));
    }
  }

  /** Replaces the receiver of one of the DoFn's outputs. */
  public void redirect(int output, Receiver receiver) {
    outputs.redirect(output, receiver);
    mainOutput = outputs.receiver(DoFnOutputs.MAIN);
  }

  public StateAndTimers stateAndTimers() {
    return Objects.requireNonNull(stateAndTimers, "The DoFn has no state or timers");
  }

  /** Sets the window in which a state's {@code CombineFnWithContext} reads side inputs. */
  public void setWindow(@Nullable BoundedWindow current) {
    window = current;
  }

  /** Calls the {@code @OnTimer} or {@code @OnTimerFamily} method for a timer that is firing. */
  public void onTimer(WorkItem.TimerData timer, TimeDomain domain, Metadata metadata) {
    String id = stateAndTimers().familyId(timer.family());
    // For a plain timer, Beam's invoker expects the id in place of the tag, and an empty family.
    boolean isFamily = declaredFamilies.get(timer.family());
    String tag = isFamily ? timer.tag() : id;
    // The timer's hold is its output timestamp.
    invoker.invokeOnTimer(
        tag,
        isFamily ? id : "",
        new TimerCall(this, metadata, timer.hold(), timer.time(), domain, tag));
  }

  /** Calls the {@code @OnWindowExpiration} method, whose outputs get {@code timestamp}. */
  public void onWindowExpiration(long timestamp, Metadata metadata) {
    invoker.invokeOnWindowExpiration(
        new TimerCall(this, metadata, timestamp, timestamp, TimeDomain.EVENT_TIME, ""));
  }

  @Override
  public void afterBundleCommit(Instant callbackExpiry, Callback callback) {
    context.stage().afterCommit(context, callback);
  }

  @Override
  public boolean hasBundleMethods() {
    return Signatures.hasStartBundle(doFn) || Signatures.hasFinishBundle(doFn);
  }

  @Override
  public void startBundle() {
    invoker.invokeStartBundle(new BundleArguments());
  }

  @Override
  public void finishBundle() {
    invoker.invokeFinishBundle(new BundleArguments());
  }

  @Override
  public void teardown() {
    invoker.invokeTeardown();
  }

  private final class BundleArguments extends DoFnInvoker.BaseArgumentProvider<Object, Object> {
    @Override
    public PipelineOptions pipelineOptions() {
      return context.options();
    }

    @Override
    public DoFn<Object, Object>.StartBundleContext startBundleContext(DoFn<Object, Object> fn) {
      return fn.new StartBundleContext() {
        @Override
        public PipelineOptions getPipelineOptions() {
          return context.options();
        }
      };
    }

    @Override
    public DoFn<Object, Object>.FinishBundleContext finishBundleContext(DoFn<Object, Object> fn) {
      return fn.new FinishBundleContext() {
        @Override
        public PipelineOptions getPipelineOptions() {
          return context.options();
        }

        @Override
        public void output(Object value, Instant timestamp, BoundedWindow window) {
          outputs.send(DoFnOutputs.MAIN, value, EventTime.checked(timestamp), Metadata.of(window));
        }

        @Override
        public <T> void output(TupleTag<T> tag, T value, Instant timestamp, BoundedWindow window) {
          outputs.send(
              outputs.indexOf(tag), value, EventTime.checked(timestamp), Metadata.of(window));
        }
      };
    }

    @Override
    public DoFn.BundleFinalizer bundleFinalizer() {
      return DoFnInstance.this;
    }

    @Override
    public String getErrorContext() {
      return "@StartBundle or @FinishBundle";
    }
  }
}
