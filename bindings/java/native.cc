// The native part of the jar, as Native.java declares it.
#include <jni.h>

#include <array>

#include "bindings/common/refusal.h"
#include "client/dispenser.h"

namespace idlease::bindings {
namespace {

using client::Dispenser;
using client::Wait;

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

  // Repeats `attempt` until it succeeds.
  auto Await(const Dispenser& dispenser, auto attempt) const {
    for (Wait wait = dispenser.NewWait();;) {
      wait.NextSlice(kSlice);
      if (auto result = attempt(wait)) return result;
      if (IsInterrupted())
        throw Error(IDLEASE_UNREACHABLE, "the thread was interrupted while it waited for the agent");
    }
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
  bool IsInterrupted() const {
    const bool interrupted =
        env_->CallStaticBooleanMethod(native_, env_->GetStaticMethodID(native_, "isInterrupted", "()Z")) != 0;
    return env_->ExceptionCheck() != 0 || interrupted;
  }

  void Refuse(const Refusal& refusal) const {
    if (env_->ExceptionCheck() != 0) return;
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

Dispenser& DispenserAt(jlong address) {
  return *reinterpret_cast<Dispenser*>(address);  // NOLINT(performance-no-int-to-ptr): Java has no pointers.
}

Dispenser::Share TakeShare(const Caller& caller, Dispenser& dispenser, std::uint64_t taken) {
  return *caller.Await(dispenser, [&](Wait& wait) { return dispenser.TryTakeShare(taken, wait); });
}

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

JNIEXPORT jlong Java_idlease_Native_nextTimed(JNIEnv* env, jclass native, jlong address) {
  const Caller caller(env, native);
  return caller.Guard([&] { return static_cast<jlong>(TakeShare(caller, DispenserAt(address), 0).first); });
}

JNIEXPORT void Java_idlease_Native_takeShare(JNIEnv* env, jclass native, jlong address, jlong taken,
                                             jlongArray into) {
  const Caller caller(env, native);
  caller.Guard([&] {
    const Dispenser::Share share = TakeShare(caller, DispenserAt(address), static_cast<std::uint64_t>(taken));
    const std::array fields{share.first,  share.count,    share.step,
                            share.recall, share.mappings, static_cast<std::uint64_t>(share.expiry.count())};
    env->SetLongArrayRegion(into, 0, fields.size(), reinterpret_cast<const jlong*>(fields.data()));
  });
}

JNIEXPORT jint Java_idlease_Native_nextText(JNIEnv* env, jclass native, jlong address, jbyteArray into) {
  const Caller caller(env, native);
  Dispenser& dispenser = DispenserAt(address);
  return caller.Guard([&] {
    const Dispenser::Text text =
        caller.Await(dispenser, [&](Wait& wait) { return dispenser.TryNextText(wait); });
    caller.Write(into, text.id);
    return static_cast<jint>(text.id.size());
  });
}

}  // extern "C"

}  // namespace idlease::bindings
