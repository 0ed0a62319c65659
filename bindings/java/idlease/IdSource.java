package idlease;

/** What {@link Sequence} and {@link FakeSequence} have in common. Any number of threads may share one. */
public interface IdSource {
  /** The most IDs that one call gives. */
  int MOST_AT_ONCE = 100_000_000;

  /**
   * Gives one ID of a range or Snowflake sequence.
   *
   * @return the ID
   * @throws IdleaseException if no ID can be given
   */
  long next();

  /**
   * Gives one ID of any sequence, as text.
   *
   * @return the ID
   * @throws IdleaseException if no ID can be given
   */
  String nextText();

  /**
   * Gives many IDs, as {@link #next} would.
   *
   * @param count how many, from 0 to {@link #MOST_AT_ONCE}
   * @return exactly that many IDs
   */
  default long[] take(int count) {
    long[] ids = new long[checkCount(count)];
    for (int i = 0; i < count; ++i) ids[i] = next();
    return ids;
  }

  /**
   * Gives many IDs, as {@link #nextText} would.
   *
   * @param count how many, from 0 to {@link #MOST_AT_ONCE}
   * @return exactly that many IDs
   */
  default String[] takeText(int count) {
    String[] ids = new String[checkCount(count)];
    for (int i = 0; i < count; ++i) ids[i] = nextText();
    return ids;
  }

  private static int checkCount(int count) {
    if (count >= 0 && count <= MOST_AT_ONCE) return count;
    throw new IllegalArgumentException("the count must be from 0 to " + MOST_AT_ONCE + ", not " + count);
  }
}
