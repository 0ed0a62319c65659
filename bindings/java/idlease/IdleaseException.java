package idlease;

/** No ID was given. {@link #code} says why. */
public final class IdleaseException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Why no ID was given. */
  public enum Code {
    /** An argument is wrong, or the native library did not load. */
    INVALID,
    /** No agent answered in time, or the thread was interrupted while it waited. */
    UNREACHABLE,
    /** The agent has no lease. Try again. */
    UNAVAILABLE,
    /** There is no such sequence, or it is retired. */
    NOSEQ,
    /** The sequence's IDs are text, not numbers. */
    WIDE,
    /** The sequence has run out. */
    EXHAUSTED,
    /** An operator has paused the sequence. */
    PAUSED,
    /** Callers have passed the sequence's maximum rate. */
    THROTTLED,
    /** This user may not draw from the sequence, or may not reach the agent's socket. */
    NOPERM
  }

  /** Why no ID was given. */
  private final Code code;

  /**
   * Makes a refusal, such as a test's stub may throw.
   *
   * @param code why no ID was given
   * @param message the same, for people
   */
  public IdleaseException(Code code, String message) {
    super(message);
    this.code = code;
  }

  /**
   * Says why no ID was given.
   *
   * @return the code of the refusal
   */
  public Code code() {
    return code;
  }
}
