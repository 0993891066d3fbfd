package io.streambox.benchmarks.source;

/** The SplitMix64 generator, addressed by position so that it needs no state. */
public final class SplitMix {
  private static final long GOLDEN_GAMMA = 0x9e3779b97f4a7c15L;

  private SplitMix() {}

  /** Returns the 64 random bits at a position in the sequence that a seed names. */
  public static long at(long seed, long position) {
    long z = seed + (position + 1) * GOLDEN_GAMMA;
    z = (z ^ (z >>> 30)) * 0xbf58476d1ce4e5b9L;
    z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
    return z ^ (z >>> 31);
  }

  /** Maps the low 32 of some random bits to [0, bound) without a division. */
  public static int below(int bound, long random) {
    return (int) (((random & 0xffffffffL) * bound) >>> 32);
  }
}
