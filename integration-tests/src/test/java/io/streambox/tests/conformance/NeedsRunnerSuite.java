package io.streambox.tests.conformance;

import org.apache.beam.sdk.testing.NeedsRunner;
import org.apache.beam.sdk.testing.UsesExternalService;
import org.apache.beam.sdk.testing.ValidatesRunner;
import org.junit.runner.RunWith;

/**
 * Beam's tests that run a pipeline but are not in its ValidatesRunner category. {@code
 * scripts/test} runs them only with {@code --full}, or when they are asked for by name.
 */
@RunWith(BeamSuite.class)
@BeamSuite.Selects(
    category = NeedsRunner.class,
    except = {ValidatesRunner.class, UsesExternalService.class},
    count = 555)
public class NeedsRunnerSuite {}
