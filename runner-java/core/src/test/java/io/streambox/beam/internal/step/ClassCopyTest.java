package io.streambox.beam.internal.step;

import static org.junit.Assert.assertNotSame;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertTrue;

import io.streambox.beam.internal.step.window.ExplodeWindows;
import java.util.function.UnaryOperator;
import org.junit.Test;

/** A step that shared its template's class would give the right results, only more slowly. */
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
