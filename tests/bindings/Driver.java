import idlease.IdleaseException;
import idlease.Sequence;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Does what each line of its input says, for the tests that all the language packages share. */
class Driver {
  static Sequence sequence;

  public static void main(String[] arguments) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      try {
        System.out.println(run(line.split(" ")));
      } catch (IdleaseException error) {
        System.out.println("error " + error.code() + " " + error.getMessage());
      }
    }
  }

  static Object run(String[] words) throws InterruptedException {
    return switch (words[0]) {
      case "open" -> {
        sequence = new Sequence(words[1], null, Duration.ofMillis(Long.parseLong(words[2])));
        yield "ok";
      }
      case "next" -> sequence.next();
      case "text" -> sequence.nextText();
      case "take" -> take(Integer.parseInt(words[1]));
      case "take_text" -> String.join(" ", sequence.takeText(Integer.parseInt(words[1])));
      case "threads" -> onThreads(Integer.parseInt(words[1]), Integer.parseInt(words[2]));
      case "interrupted" -> {
        Thread.currentThread().interrupt();
        yield sequence.next();
      }
      case "misuse" -> misuse();
      default -> throw new IllegalArgumentException(words[0]);
    };
  }

  static String take(int count) {
    return Arrays.stream(sequence.take(count)).mapToObj(Long::toString).collect(Collectors.joining(" "));
  }

  /** All the threads are alive at once. */
  static String onThreads(int size, int count) throws InterruptedException {
    String[] ids = new String[size];
    Thread[] threads = new Thread[size];
    var started = new CountDownLatch(size);
    for (int i = 0; i < size; ++i) {
      int index = i;
      threads[i] = new Thread(() -> {
        started.countDown();
        try {
          started.await();
        } catch (InterruptedException error) {
          throw new IllegalStateException(error);
        }
        ids[index] = take(count);
      });
      threads[i].start();
    }
    for (Thread thread : threads) thread.join();
    return String.join("|", ids);
  }

  static String misuse() {
    return Stream.<Runnable>of(
            () -> new Sequence(null),
            () -> new Sequence("orders", null, null),
            () -> new Sequence("orders", null, Duration.ZERO),
            () -> sequence.take(-1),
            () -> sequence.takeText(100_000_001))
        .map(Driver::kindOfError)
        .distinct()
        .collect(Collectors.joining(" "));
  }

  static String kindOfError(Runnable call) {
    try {
      call.run();
      return "accepted";
    } catch (IllegalArgumentException | NullPointerException error) {
      return "refused";
    }
  }
}
