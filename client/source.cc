#include "client/source.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

#include "client/protocol.h"

namespace idlease::client {
namespace {

using namespace std::chrono_literals;

// Runs grow while they last less than this, and shrink when they last longer.
constexpr auto kBriskRun = 100ms;
constexpr std::uint64_t kMostNumbers = 100'000'000;
// A shorter run is not worth asking for ahead, so a process that takes few IDs wastes few.
constexpr std::uint64_t kLeastAhead = 32;
// An older ID would sort before those that other hosts are making now.
constexpr auto kTimedLife = 2ms;
constexpr auto kReconnectPause = 5ms;
constexpr auto kLongestTimeout = 24h;
constexpr std::size_t kMostNameBytes = 1024;

std::string SocketDirOf(const CursorOptions& options) {
  if (!options.socket_dir.empty()) return options.socket_dir;
  const char* variable = secure_getenv("IDLEASE_SOCKET_DIR");
  return std::string(variable != nullptr && *variable != '\0' ? variable : kDefaultSocketDir);
}

// A thread that was cancelled between a command and its reply would leave that reply for the next call.
class Uncancellable {
 public:
  Uncancellable() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  Uncancellable(const Uncancellable&) = delete;
  ~Uncancellable() { pthread_setcancelstate(before_, nullptr); }

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

// False if the slice ended first.
bool AwaitTurn(Source::Turn& turn, Wait& wait) {
  // On the wall clock, since ThreadSanitizer does not see a lock that is taken on any other.
  while (!turn.try_lock_until(std::chrono::system_clock::now() + (wait.SliceEnd() - ReadClock()))) {
    if (wait.IsOver()) throw Error(IDLEASE_UNREACHABLE, "the agent did not answer another thread in time");
    if (wait.SliceEnd() <= ReadClock()) return false;
  }
  return true;
}

}  // namespace

// A command that was sent. Its IDs are good while the recall word is as it was before.
struct Source::Request {
  Form form = Form::kNone;
  std::uint64_t recall = 0;
  std::chrono::nanoseconds sent_at{};
  bool link_was_open = false;
};

// All that a forked child must not share with its parent. It finds zeros in their place, which are a source
// with no IDs, no connection and nobody's turn. The parent's descriptor stays open and unused there: by the
// time the child could close it, its number might be another file's.
struct Source::State {
  std::timed_mutex mutex;
  Request origin;  // Of the IDs in hand.
  Deadline expiry = kNoExpiry;
  std::uint64_t next_number = 0;
  std::uint64_t numbers_left = 0;
  std::uint64_t step = 0;
  std::string_view texts;
  std::chrono::nanoseconds stocked_at{};
  std::uint64_t run_size = 0;
  Request unanswered;  // It was sent ahead of need, or by a call whose slice ended.
  Link link;
};

Source::Source(std::string_view sequence, const CursorOptions& options, Width width, LaneTable& table)
    : sequence_(sequence),
      socket_dir_(SocketDirOf(options)),
      timeout_(std::min<std::chrono::milliseconds>(options.timeout, kLongestTimeout)),
      width_(width),
      table_(table) {
  if (timeout_ <= 0ms) throw Error(IDLEASE_INVALID, "the timeout must be above zero");
  if (socket_dir_.contains('\0')) throw Error(IDLEASE_INVALID, "the socket directory has a NUL in it");
  if (sequence.size() > kMostNameBytes) throw Error(IDLEASE_INVALID, "the sequence's name is far too long");
}

Source::~Source() = default;

Source::Turn Source::Provide(Form form, std::uint64_t wanted, Wait& wait) {
  State& state = *state_;
  Turn turn(state.mutex, std::try_to_lock);
  if (!turn && !AwaitTurn(turn, wait)) return turn;
  const bool used_up = form == Form::kNumbers ? state.numbers_left == 0 : state.texts.empty();
  const bool good =
      state.origin.form == form && table_.ReadRecall() == state.origin.recall && !HasExpired(state.expiry);
  if ((used_up || !good) && !Restock(form, wanted, used_up, wait)) turn.unlock();
  return turn;
}

Source::Run Source::TakeNumbers(const Turn&, std::uint64_t most) {
  State& state = *state_;
  const Run run{.first = state.next_number,
                .count = std::min(most, state.numbers_left),
                .step = state.step,
                .recall = state.origin.recall,
                .expiry = state.expiry};
  state.next_number += run.count * run.step;
  state.numbers_left -= run.count;
  return run;
}

std::string_view Source::TakeText(const Turn&) {
  std::string_view& texts = state_->texts;
  const std::string_view id(texts.begin(), std::ranges::find(texts, ' '));
  texts.remove_prefix(std::min(id.size() + 1, texts.size()));
  return id;
}

bool Source::IsTimed(const Turn&) const { return state_->expiry != kNoExpiry; }

// Whatever is left is dropped, so that IDs still rise when the form changes.
bool Source::Restock(Form form, std::uint64_t wanted, bool used_up, Wait& wait) {
  const Uncancellable uncancellable;
  State& state = *state_;
  const std::uint64_t most = form == Form::kNumbers ? kMostNumbers : Link::kMostTexts;
  if (const Form last = std::exchange(state.origin, {}).form; last == form) {
    const bool brisk = used_up && ReadClock() - state.stocked_at < kBriskRun;
    state.run_size = brisk ? state.run_size + state.run_size / 4 + 1 : state.run_size / 2;
  } else if (last != Form::kNone || ReadClock() - state.stocked_at >= kBriskRun) {
    state.run_size = 1;
  }
  state.run_size = std::clamp<std::uint64_t>(state.run_size, 1, most);

  if (!Fetch(form, std::clamp(wanted, state.run_size, most), wait)) return false;
  state.stocked_at = ReadClock();
  if (state.expiry == kNoExpiry && state.run_size >= kLeastAhead)
    state.unanswered = Ask(form, state.run_size);
  return true;
}

bool Source::Fetch(Form form, std::uint64_t count, Wait& wait) {
  State& state = *state_;
  for (;;) {
    Request request = std::exchange(state.unanswered, {});
    // The reply to a request from before this call may be old news. Asking again shows how things stand now.
    const Deadline began = wait.Began();
    const bool is_current = request.form == Form::kNone || (request.form == form && request.sent_at >= began);
    try {
      if (request.form == Form::kNone) request = Ask(form, count);
      if (!state.link.Await(wait.SliceEnd()) && !wait.IsOver()) {
        state.unanswered = request;
        return false;
      }
      const std::string_view reply = state.link.Receive(wait.End());
      if (!is_current && (request.form != form || table_.ReadRecall() != request.recall)) continue;
      Accept(request, reply);
      if (is_current || !HasExpired(state.expiry)) return true;
      state.origin = {};
    } catch (const Error& error) {
      if (is_current && !PrepareRetry(error, request.link_was_open, wait)) return false;
    }
  }
}

// Throws the error again unless it may pass. False if the slice ends before it is time for another try.
bool Source::PrepareRetry(const Error& error, bool link_was_open, Wait& wait) {
  // An agent that is stopping refuses its old connections, and its successor may be listening already.
  const bool stopping = link_was_open && error.status() == IDLEASE_UNAVAILABLE;
  if (error.status() == IDLEASE_UNAVAILABLE || error.status() == IDLEASE_INVALID) state_->link.Close();
  const Deadline retry_at = ReadClock() + kReconnectPause;
  if ((error.status() != IDLEASE_UNREACHABLE && !stopping) || retry_at >= wait.End()) throw error;
  if (link_was_open) return true;
  wait.setback = error;
  if (retry_at > wait.SliceEnd()) return false;
  std::this_thread::sleep_for(kReconnectPause);
  return true;
}

void Source::Connect() try {
  state_->link.Open(socket_dir_);
  table_.FollowRecall(socket_dir_ + "/" + std::string(kRecallFile));
} catch (...) {
  state_->link.Close();
  throw;
}

Source::Request Source::Ask(Form form, std::uint64_t count) {
  const bool link_was_open = state_->link.IsOpen();
  if (!link_was_open) Connect();
  const Request request{form, table_.ReadRecall(), ReadClock(), link_was_open};
  const char* const for_numbers = width_ == Width::kJsSafe ? "ID.SAFERUN" : "ID.RUN";
  state_->link.Send({form == Form::kNumbers ? for_numbers : "ID.TEXT", sequence_, std::to_string(count)});
  return request;
}

void Source::Accept(const Request& request, std::string_view reply) {
  State& state = *state_;
  Batch batch = Batch::Parse(reply);
  if (request.form == Form::kNumbers) {
    state.next_number = batch.TakeNumber();
    state.step = batch.TakeNumber();
    state.numbers_left = batch.count;
  }
  state.texts = batch.words;
  state.expiry = batch.timed ? request.sent_at + kTimedLife : kNoExpiry;
  state.origin = request;
}

}  // namespace idlease::client
