package idlease;

import java.util.concurrent.atomic.AtomicLong;

/**
 * A stand-in for unit tests, which counts up in memory. It needs no agent and no native code. Another fake gives
 * the same IDs, so keep them out of real data.
 */
public final class FakeSequence implements IdSource {
  private final AtomicLong next;

  /** Counts up from 1. */
  public FakeSequence() {
    this(1);
  }

  /**
   * Counts up from another number.
   *
   * @param start the first ID
   */
  public FakeSequence(long start) {
    next = new AtomicLong(start);
  }

  @Override
  public long next() {
    long id = next.getAndUpdate(last -> last < 0 ? last : last + 1);
    if (id < 0) throw new IdleaseException(IdleaseException.Code.EXHAUSTED, "EXHAUSTED the fake has no IDs left");
    return id;
  }

  @Override
  public String nextText() {
    return Long.toString(next());
  }
}
