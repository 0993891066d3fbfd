package io.streambox.benchmarks.check;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import org.junit.Test;

public final class DigestTest {
  private record Result(long windowStart, Object key, long value) {}

  private static final Result A = new Result(0, "Aa", 1);
  private static final Result B = new Result(0, 7L, 2);
  private static final Result C = new Result(1_000, 7L, 3);

  @Test
  public void ignoresOrderAndBundling() {
    assertEquals(digest(A, B, C), digest(C).plus(digest(B, A)));
    digest(C, A, B).verify(digest(A, B, C), "test");
  }

  @Test
  public void detectsAWrongValueKeyOrWindow() {
    assertDetected(new Result(0, "Aa", 2), B, C);
    // "BB" has the same String.hashCode as "Aa".
    assertDetected(new Result(0, "BB", 1), B, C);
    assertDetected(A, new Result(0, 8L, 2), C);
    assertDetected(new Result(1_000, "Aa", 1), B, C);
  }

  @Test
  public void detectsRecordsCountedInTheWrongWindow() {
    assertDetected(A, new Result(0, 7L, 3), new Result(1_000, 7L, 2));
  }

  @Test
  public void detectsMissingResults() {
    assertDetected(A, B);
    assertDetected();
  }

  @Test
  public void detectsDuplicates() {
    assertDetected(A, B, C, C);
    assertDetected(A, B, B);
  }

  private static void assertDetected(Result... actual) {
    assertThrows(WrongOutputException.class, () -> digest(actual).verify(digest(A, B, C), "test"));
  }

  private static Digest digest(Result... results) {
    Digest.Builder digest = new Digest.Builder();
    for (Result result : results) {
      digest.add(result.windowStart(), result.windowStart() + 1_000, result.key(), result.value());
    }
    return digest.build();
  }

  @Test
  public void partialSumsMayBeDividedInAnyWayWithinAWindowAndKey() {
    Digest.Builder whole = new Digest.Builder();
    whole.addPartialSum(0, 1_000, 7L, 5);
    for (long key : new long[] {7, 8}) {
      Digest.Builder parts = new Digest.Builder();
      parts.addPartialSum(0, 1_000, 7L, 2);
      parts.addPartialSum(0, 1_000, 7L, 0);
      parts.addPartialSum(0, 1_000, key, 3);
      assertEquals(key == 7, whole.build().equals(parts.build()));
    }
  }
}
