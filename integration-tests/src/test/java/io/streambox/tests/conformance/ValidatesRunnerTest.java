package io.streambox.tests.conformance;

import org.apache.beam.sdk.testing.UsesExternalService;
import org.apache.beam.sdk.testing.UsesSdkHarnessEnvironment;
import org.apache.beam.sdk.testing.ValidatesRunner;
import org.junit.runner.RunWith;

/**
 * Beam's conformance suite. The tests that are left out need another SDK's expansion service, a key
 * service, or Beam's own container image.
 */
@RunWith(BeamSuite.class)
@BeamSuite.Selects(
    category = ValidatesRunner.class,
    except = {UsesExternalService.class, UsesSdkHarnessEnvironment.class},
    count = 393)
public class ValidatesRunnerTest {}
