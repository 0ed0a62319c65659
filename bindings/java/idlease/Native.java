package idlease;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/** The functions of native.cc. A {@code dispenser} is what {@link #open} returned, and is never freed. */
final class Native {
  private static boolean loaded;

  private Native() {}

  /** Only a file can be loaded, so the library is copied out of the jar for a moment. */
  static synchronized void load() {
    if (loaded) return;
    String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
    try (InputStream library = Native.class.getResourceAsStream(platform + ".so")) {
      if (library == null) throw cannotLoad("this jar has none for " + platform + "; in unit tests, use FakeSequence");
      Path file = Files.createTempFile("idlease", ".so").toAbsolutePath();
      try {
        Files.write(file, library.readAllBytes());
        System.load(file.toString());
      } finally {
        Files.delete(file);
      }
      loaded = true;
    } catch (IOException | UnsatisfiedLinkError error) {
      throw cannotLoad(error + "; java.io.tmpdir must name a directory where files can be written and run");
    }
  }

  private static IdleaseException cannotLoad(String cause) {
    return new IdleaseException(IdleaseException.Code.INVALID, "INVALID cannot load the native library: " + cause);
  }

  static native long open(byte[] name, byte[] socketDir, long timeoutMillis);

  /** The word that the agent changes to take IDs back. */
  static native ByteBuffer recallWord(long dispenser);

  /** The word that changes when that one comes to be another agent's. */
  static native ByteBuffer mappingsWord(long dispenser);

  // The next three hardly wait. A negative result means that the agent has yet to answer, and is to be passed back
  // as `waiting` in another try. For the first try, `waiting` is 0.

  /** Gives one ID that carries the time. */
  static native long nextTimed(long dispenser, long waiting);

  /** Fills {@code share} with the first number, the count, the step, those two words, and its expiry or 0. */
  static native long takeShare(long dispenser, long waiting, long taken, long[] share);

  /** Writes an ID into {@code text}, and returns its length. */
  static native long nextText(long dispenser, long waiting, byte[] text);

  /** The native code calls this. */
  private static void refuse(String code, byte[] message) {
    throw new IdleaseException(IdleaseException.Code.valueOf(code), new String(message, UTF_8));
  }
}
