package io.streambox.tests.conformance;

import org.apache.beam.sdk.testing.UsesExternalService;
import org.apache.beam.sdk.testing.UsesSdkHarnessEnvironment;
import org.apache.beam.sdk.testing.ValidatesRunner;
import org.junit.runner.RunWith;

/** A fixed part of {@link ValidatesRunnerTest}, for where the whole would take too long. */
@RunWith(BeamSuite.class)
@BeamSuite.Selects(
    category = ValidatesRunner.class,
    except = {UsesExternalService.class, UsesSdkHarnessEnvironment.class},
    count = 393,
    sampleEvery = 5)
public class ValidatesRunnerSampleSuite {}
