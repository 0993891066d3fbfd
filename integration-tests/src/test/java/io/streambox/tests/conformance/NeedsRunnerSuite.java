package io.streambox.tests.conformance;

import org.apache.beam.sdk.testing.NeedsRunner;
import org.apache.beam.sdk.testing.UsesExternalService;
import org.apache.beam.sdk.testing.ValidatesRunner;
import org.junit.runner.RunWith;

/** The rest of Beam's tests that run a pipeline. Only the full run has them. */
@RunWith(BeamSuite.class)
@BeamSuite.Selects(
    category = NeedsRunner.class,
    except = {ValidatesRunner.class, UsesExternalService.class},
    count = 555)
public class NeedsRunnerSuite {}
