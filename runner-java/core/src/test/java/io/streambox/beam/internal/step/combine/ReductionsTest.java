package io.streambox.beam.internal.step.combine;

import static org.junit.Assert.assertEquals;

import io.streambox.beam.internal.proto.Grouping.Reduction;
import java.util.List;
import java.util.Map;
import org.apache.beam.sdk.transforms.Combine;
import org.apache.beam.sdk.transforms.Max;
import org.apache.beam.sdk.transforms.Min;
import org.apache.beam.sdk.transforms.Sum;
import org.junit.Test;

/** Compares the arithmetic on doubles, which has special values, with that of Beam's functions. */
public class ReductionsTest {
  private static final List<Double> NUMBERS =
      List.of(Double.NaN, Double.NEGATIVE_INFINITY, -2.5, -0.0, 0.0, 1.0, Double.MAX_VALUE);

  private static final Map<Reduction, Combine.BinaryCombineDoubleFn> FUNCTIONS =
      Map.of(
          Reduction.SUM_DOUBLE, Sum.ofDoubles(),
          Reduction.MIN_DOUBLE, Min.ofDoubles(),
          Reduction.MAX_DOUBLE, Max.ofDoubles());

  @Test
  public void doublesAreFoldedAsBeamFoldsThem() {
    FUNCTIONS.forEach(
        (reduction, fn) -> {
          for (double left : NUMBERS) {
            for (double right : NUMBERS) {
              long word =
                  Reductions.apply(
                      reduction, Double.doubleToLongBits(left), Double.doubleToLongBits(right));
              assertEquals(
                  Double.valueOf(fn.apply(left, right)),
                  Double.valueOf(Double.longBitsToDouble(word)));
            }
          }
        });
  }
}
