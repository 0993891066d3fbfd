package io.streambox.beam.internal.step;

import static org.junit.Assert.assertNotSame;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.internal.step.window.ExplodeWindows;
import java.util.function.UnaryOperator;
import org.junit.Test;

/**
 * Tests that each site, which is one use of a template in a job, gets its own copy of the
 * template's class. A step that shared that class would still give the right results, only more
 * slowly.
 */
public class ClassCopyTest {
  @Test
  public void aTemplateInAnotherPackageIsCopiedOnceForEachSite() {
    UnaryOperator<Receiver> site = ExplodeWindows.newSite();
    Class<?> copy = site.apply(Receiver.DISCARD).getClass();

    assertTrue(copy.isHidden());
    assertSame(copy, site.apply(Receiver.DISCARD).getClass());
    assertNotSame(copy, ExplodeWindows.newSite().apply(Receiver.DISCARD).getClass());
  }
}
