// The native part of the jar, as Native.java declares it.
#include <jni.h>

#include <array>

#include "bindings/common/refusal.h"
#include "client/dispenser.h"

namespace idlease::bindings {
namespace {

using namespace std::chrono_literals;
using client::Dispenser;
using client::Wait;

Dispenser& DispenserAt(jlong address) {
  return *reinterpret_cast<Dispenser*>(address);  // NOLINT(performance-no-int-to-ptr): Java has no pointers.
}

// The class idlease.Native, during one call from it.
class Caller {
 public:
  Caller(JNIEnv* env, jclass native) : env_(env), native_(native) {}

  // Turns a C++ exception into a Java one.
  template <typename Action>
  std::invoke_result_t<Action> Guard(Action action) const try {
    return action();
  } catch (const std::exception& exception) {
    Refuse({exception, "nextText() or takeText()"});
    return std::invoke_result_t<Action>();
  }

  // Waits only briefly, since a virtual thread keeps its carrier while it is here. Native.java explains
  // `waiting`.
  jlong Try(jlong address, jlong waiting, auto attempt) const {
    return Guard([&]() -> jlong {
      Dispenser& dispenser = DispenserAt(address);
      Wait wait = waiting == 0 ? dispenser.NewWait() : dispenser.NewWait(client::Deadline(-waiting));
      wait.NextSlice(waiting == 0 ? 1ms : 0ms);
      const std::optional<jlong> result = attempt(dispenser, wait);
      return result ? *result : -wait.Began().count();
    });
  }

  std::string Read(jbyteArray bytes) const {
    const jsize size = env_->GetArrayLength(bytes);
    std::string text(static_cast<std::size_t>(size), '\0');
    env_->GetByteArrayRegion(bytes, 0, size, reinterpret_cast<jbyte*>(text.data()));
    return text;
  }

  void Write(jbyteArray bytes, std::string_view text) const {
    env_->SetByteArrayRegion(bytes, 0, static_cast<jsize>(text.size()),
                             reinterpret_cast<const jbyte*>(text.data()));
  }

 private:
  void Refuse(const Refusal& refusal) const {
    auto* const code = env_->NewStringUTF(refusal.Code());
    auto* const message =
        code != nullptr ? env_->NewByteArray(static_cast<jsize>(refusal.message.size())) : nullptr;
    if (message == nullptr) return;  // An OutOfMemoryError is pending.
    Write(message, refusal.message);
    env_->CallStaticVoidMethod(native_, env_->GetStaticMethodID(native_, "refuse", "(Ljava/lang/String;[B)V"),
                               code, message);
  }

  JNIEnv* env_;
  jclass native_;
};

}  // namespace

extern "C" {

JNIEXPORT jlong Java_idlease_Native_open(JNIEnv* env, jclass native, jbyteArray name, jbyteArray socket_dir,
                                         jlong timeout_ms) {
  const Caller caller(env, native);
  return caller.Guard([&] {
    return reinterpret_cast<jlong>(
        new Dispenser(caller.Read(name), {caller.Read(socket_dir), std::chrono::milliseconds(timeout_ms)}));
  });
}

JNIEXPORT jobject Java_idlease_Native_recallWord(JNIEnv* env, jclass, jlong dispenser) {
  return env->NewDirectByteBuffer(&DispenserAt(dispenser).lanes().recall, sizeof(client::Word));
}

JNIEXPORT jobject Java_idlease_Native_mappingsWord(JNIEnv* env, jclass, jlong dispenser) {
  return env->NewDirectByteBuffer(&DispenserAt(dispenser).lanes().mappings, sizeof(client::Word));
}

JNIEXPORT jlong Java_idlease_Native_nextTimed(JNIEnv* env, jclass native, jlong address, jlong waiting) {
  return Caller(env, native).Try(address, waiting, [](Dispenser& dispenser, Wait& wait) {
    return dispenser.TryTakeShare(0, wait).transform(
        [](const Dispenser::Share& share) { return static_cast<jlong>(share.first); });
  });
}

JNIEXPORT jlong Java_idlease_Native_takeShare(JNIEnv* env, jclass native, jlong address, jlong waiting,
                                              jlong taken, jlongArray into) {
  return Caller(env, native).Try(address, waiting, [&](Dispenser& dispenser, Wait& wait) {
    return dispenser.TryTakeShare(static_cast<std::uint64_t>(taken), wait)
        .transform([&](const Dispenser::Share& share) {
          const std::array fields{share.first,    share.count,
                                  share.step,     share.recall,
                                  share.mappings, static_cast<std::uint64_t>(share.expiry.count())};
          env->SetLongArrayRegion(into, 0, fields.size(), reinterpret_cast<const jlong*>(fields.data()));
          return jlong{0};
        });
  });
}

JNIEXPORT jlong Java_idlease_Native_nextText(JNIEnv* env, jclass native, jlong address, jlong waiting,
                                             jbyteArray into) {
  const Caller caller(env, native);
  return caller.Try(address, waiting, [&](Dispenser& dispenser, Wait& wait) -> std::optional<jlong> {
    const Dispenser::Text text = dispenser.TryNextText(wait);
    if (!text) return std::nullopt;
    caller.Write(into, text.id);
    return std::ssize(text.id);
  });
}

}  // extern "C"

}  // namespace idlease::bindings
