package idlease;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;

/**
 * Shares one connection's IDs among threads. A native call costs several times what counting does, so each thread
 * counts through a share of its own, in a lane, as the library's C++ callers do.
 */
final class Cursor {
  private static final int SHORTCUTS = 1024;
  private static final int TEXT_SIZE = 64;
  private static final long FIRST_PAUSE_NANOS = 500_000;
  private static final long LONGEST_PAUSE_NANOS = 20_000_000;

  /** Keeps the fields of two lanes off one cache line. */
  @SuppressWarnings("unused")
  private static class Padding {
    private long a, b, c, d, e, f, g;
  }

  private static final class Lane extends Padding {
    long next;
    long end;
    long step;
    long recall;
    long mappings;
    /** How many IDs it has been given since it last dropped any. */
    long taken;

    final Thread owner = Thread.currentThread();
    final long[] share = new long[6];
    final byte[] text = new byte[TEXT_SIZE];
  }

  private final long dispenser;
  private final LongBuffer recall;
  private final LongBuffer mappings;
  private final ThreadLocal<Lane> lanes = ThreadLocal.withInitial(Lane::new);
  /** The lanes of some threads, by their IDs. It is quicker than a ThreadLocal. */
  private final Lane[] shortcuts = new Lane[SHORTCUTS];
  /** IDs that carry the time go stale, so the library gives them singly, and lanes are of no use. */
  private boolean isTimed;

  Cursor(String name, String socketDir, long timeoutMillis) {
    Native.load();
    dispenser = Native.open(name.getBytes(UTF_8), socketDir.getBytes(UTF_8), timeoutMillis);
    recall = asWord(Native.recallWord(dispenser));
    mappings = asWord(Native.mappingsWord(dispenser));
  }

  private static LongBuffer asWord(ByteBuffer memory) {
    return memory.order(ByteOrder.nativeOrder()).asLongBuffer();
  }

  long next() {
    if (isTimed) return await(waiting -> Native.nextTimed(dispenser, waiting));
    Lane lane = ownLane();
    long id = lane.next;
    if (id == lane.end || isRecalled(lane)) id = refill(lane);
    lane.next = id + lane.step;
    return id;
  }

  @SuppressWarnings("deprecation") // That constructor is several times as fast as a Charset, and IDs are ASCII.
  String nextText() {
    Lane lane = ownLane();
    lane.next = lane.end; // Its numbers are below the text that comes now.
    return new String(lane.text, 0, 0, (int) await(waiting -> Native.nextText(dispenser, waiting, lane.text)));
  }

  /** It sleeps here and not in native code, so that a virtual thread gives up its carrier. */
  private static long await(LongUnaryOperator attempt) {
    long result = attempt.applyAsLong(0);
    for (long pause = FIRST_PAUSE_NANOS; result < 0; pause = Math.min(2 * pause, LONGEST_PAUSE_NANOS)) {
      LockSupport.parkNanos(pause);
      if (Thread.currentThread().isInterrupted()) {
        throw new IdleaseException(
            IdleaseException.Code.UNREACHABLE, "UNREACHABLE the thread was interrupted while it waited for the agent");
      }
      result = attempt.applyAsLong(result);
    }
    return result;
  }

  @SuppressWarnings("deprecation") // Java 17 has no threadId().
  private Lane ownLane() {
    Thread thread = Thread.currentThread();
    int index = (int) thread.getId() & (SHORTCUTS - 1);
    Lane lane = shortcuts[index];
    return lane != null && lane.owner == thread ? lane : findLane(index);
  }

  private Lane findLane(int index) {
    Lane lane = lanes.get();
    Lane other = shortcuts[index];
    if (other == null || !other.owner.isAlive()) shortcuts[index] = lane;
    return lane;
  }

  private boolean isRecalled(Lane lane) {
    if (recall.get(0) != lane.recall) return true;
    VarHandle.acquireFence(); // So that both words are read anew at each call, and in this order.
    return mappings.get(0) != lane.mappings;
  }

  /** Returns the lane's first ID. */
  private long refill(Lane lane) {
    if (lane.next != lane.end) lane.taken = 0;
    lane.end = lane.next;
    long[] share = lane.share;
    await(waiting -> Native.takeShare(dispenser, waiting, lane.taken, share));
    lane.end = share[0] + share[1] * share[2];
    lane.taken += share[1];
    lane.step = share[2];
    lane.recall = share[3];
    lane.mappings = share[4];
    if (share[5] != 0) isTimed = true;
    return share[0];
  }
}
