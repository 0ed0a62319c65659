package idlease;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;

/**
 * A stream of one sequence's IDs, from the local agent.
 *
 * <pre>{@code
 * static final IdSource ORDERS = new Sequence("orders");
 *
 * long id = ORDERS.next();
 * }</pre>
 *
 * <p>Any number of threads may share a sequence. The numbers that each thread gets rise, but there is no order
 * between threads. It connects at first use. Sequences that were made with equal arguments share one connection,
 * which lasts as long as the process, so there is nothing to close.
 */
public final class Sequence implements IdSource {
  private static final Duration LONGEST_TIMEOUT = Duration.ofDays(1);
  private static final ConcurrentMap<Key, Cursor> CURSORS = new ConcurrentHashMap<>();

  private record Key(String name, String socketDir, long timeoutMillis) {}

  private final Cursor cursor;

  /**
   * Uses the agent in {@code $IDLEASE_SOCKET_DIR}, or else in {@code /run/idlease}, and waits up to 5 seconds for it.
   *
   * @param name the sequence, such as {@code orders} or {@code uuid7}
   */
  public Sequence(String name) {
    this(name, null, Duration.ofSeconds(5));
  }

  /**
   * Uses another agent, or another timeout.
   *
   * @param name the sequence, such as {@code orders} or {@code uuid7}
   * @param socketDir the directory of the agent's sockets, or null for the usual one
   * @param timeout how long a call may wait for the agent, from a millisecond to a day
   */
  public Sequence(String name, Path socketDir, Duration timeout) {
    Objects.requireNonNull(name, "the sequence's name is null");
    Objects.requireNonNull(timeout, "the timeout is null");
    if (timeout.compareTo(Duration.ofMillis(1)) < 0 || timeout.compareTo(LONGEST_TIMEOUT) > 0) {
      throw new IllegalArgumentException("the timeout must be from a millisecond to a day, not " + timeout);
    }
    cursor =
        CURSORS.computeIfAbsent(
            new Key(name, Objects.toString(socketDir, ""), timeout.toMillis()),
            key -> new Cursor(key.name, key.socketDir, key.timeoutMillis));
  }

  @Override
  public long next() {
    return cursor.next();
  }

  @Override
  public String nextText() {
    return cursor.nextText();
  }
}
