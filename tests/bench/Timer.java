import idlease.Sequence;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Collections;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;

/** For each line of its input, a way to make IDs and a number of threads, prints how many a second they made in one round. */
class Timer {
  static final long ROUND_NANOS = 100_000_000;
  static final int BATCH = 10_000;
  static final Sequence ORDERS = new Sequence("orders");
  static final Sequence EVENTS = new Sequence("events");
  static final Sequence LINKS = new Sequence("links");
  static final AtomicLong COUNTER = new AtomicLong();

  // Each has a loop of its own, so that the compiler specialises it.
  static final Map<String, Runnable> BATCHES = Map.of(
      "orders", () -> {
        for (long i = 0, last = -1; i < BATCH; ++i) check(last < (last = ORDERS.next()));
      },
      "events", () -> {
        for (long i = 0, last = -1; i < BATCH; ++i) check(last < (last = EVENTS.next()));
      },
      "AtomicLong", () -> {
        for (long i = 0, last = -1; i < BATCH; ++i) check(last < (last = COUNTER.incrementAndGet()));
      },
      "links", () -> {
        String last = "";
        for (int i = 0; i < BATCH; ++i) check(!last.equals(last = LINKS.nextText()));
      },
      "UUID", () -> {
        UUID last = new UUID(0, 0);
        for (int i = 0; i < BATCH; ++i) check(!last.equals(last = UUID.randomUUID()));
      });

  static void check(boolean isNew) {
    if (!isNew) throw new IllegalStateException("a repeat");
  }

  static double round(Runnable batch) {
    long began = System.nanoTime();
    long count = 0;
    for (; System.nanoTime() - began < ROUND_NANOS; count += BATCH) batch.run();
    return count * 1e9 / (System.nanoTime() - began);
  }

  public static void main(String[] arguments) throws Exception {
    var pool = Executors.newFixedThreadPool(2);
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = line.split(" ");
      Callable<Double> task = () -> round(BATCHES.get(words[0]));
      double rate = 0;
      for (var done : pool.invokeAll(Collections.nCopies(Integer.parseInt(words[1]), task))) rate += done.get();
      System.out.println(rate);
    }
    pool.shutdown();
  }
}
