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

}  // namespace

// A command that was sent. Its IDs are good while the recall word is as it was before.
struct Source::Request {
  Form form = Form::kNone;
  std::uint64_t recall = 0;
  std::chrono::nanoseconds sent_at{};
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
  Request ahead;
  Link link;
};

Source::Source(std::string_view sequence, const CursorOptions& options, LaneTable& table)
    : sequence_(sequence),
      socket_dir_(SocketDirOf(options)),
      timeout_(std::min<std::chrono::milliseconds>(options.timeout, kLongestTimeout)),
      table_(table) {
  if (timeout_ <= 0ms) throw Error(IDLEASE_INVALID, "the timeout must be above zero");
  if (sequence.size() > kMostNameBytes) throw Error(IDLEASE_INVALID, "the sequence's name is far too long");
}

Source::~Source() = default;

Source::Turn Source::AwaitTurn() {
  Turn turn{std::unique_lock(state_->mutex, std::try_to_lock), timeout_};
  if (turn.lock) return turn;
  const Deadline deadline = ReadClock() + timeout_;
  while (!turn.lock) {
    // On the wall clock, since ThreadSanitizer does not see a lock that is taken on any other.
    const bool has_turn = turn.lock.try_lock_until(std::chrono::system_clock::now() + turn.patience);
    turn.patience = deadline - ReadClock();
    if (!has_turn && turn.patience <= 0ns)
      throw Error(IDLEASE_UNREACHABLE, "the agent did not answer another thread in time");
  }
  return turn;
}

Source::Run Source::TakeNumbers(const Turn& turn, std::uint64_t wanted, std::uint64_t most) {
  Provide(turn, Form::kNumbers, wanted);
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

std::string_view Source::TakeText(const Turn& turn) {
  Provide(turn, Form::kTexts, 1);
  std::string_view& texts = state_->texts;
  const std::string_view id = texts.substr(0, texts.find(' '));
  texts.remove_prefix(std::min(id.size() + 1, texts.size()));
  return id;
}

void Source::Provide(const Turn& turn, Form form, std::uint64_t wanted) {
  const State& state = *state_;
  const bool used_up = form == Form::kNumbers ? state.numbers_left == 0 : state.texts.empty();
  const bool good =
      state.origin.form == form && table_.ReadRecall() == state.origin.recall && !HasExpired(state.expiry);
  if (used_up || !good) Restock(turn, form, wanted, used_up);
}

// Whatever is left is dropped, so that IDs still rise when the form changes.
void Source::Restock(const Turn& turn, Form form, std::uint64_t wanted, bool used_up) {
  const Uncancellable uncancellable;
  State& state = *state_;
  const auto now = ReadClock();
  const std::uint64_t most = form == Form::kNumbers ? kMostNumbers : Link::kMostTexts;

  if (state.origin.form != form) state.run_size = 0;
  const bool brisk = used_up && now - state.stocked_at < kBriskRun;
  state.run_size = std::clamp<std::uint64_t>(
      brisk ? state.run_size + state.run_size / 4 + 1 : state.run_size / 2, 1, most);
  state.origin = {};

  if (!TakeAhead(form, now + turn.patience))
    Fetch(form, std::clamp(wanted, state.run_size, most), now + turn.patience);
  state.stocked_at = ReadClock();
  if (state.expiry == kNoExpiry && state.run_size >= kLeastAhead) state.ahead = Ask(form, state.run_size);
}

bool Source::TakeAhead(Form form, Deadline deadline) try {
  const Request request = std::exchange(state_->ahead, {});
  if (request.form == Form::kNone) return false;
  const std::string_view reply = state_->link.Receive(deadline);
  if (request.form != form || table_.ReadRecall() != request.recall) return false;
  Accept(request, reply);
  return true;
} catch (const Error&) {
  return false;  // It may be old news. Asking again shows how things stand now.
}

void Source::Fetch(Form form, std::uint64_t count, Deadline deadline) {
  Link& link = state_->link;
  for (;;) {
    const bool reused = link.IsOpen();
    try {
      if (!reused) Connect();
      const Request request = Ask(form, count);
      return Accept(request, link.Receive(deadline));
    } catch (const Error& error) {
      // An agent that is stopping refuses its old connections, and its successor may be listening already.
      const bool stopping = reused && error.status() == IDLEASE_UNAVAILABLE;
      if (error.status() == IDLEASE_UNAVAILABLE || error.status() == IDLEASE_INVALID) link.Close();
      if ((error.status() != IDLEASE_UNREACHABLE && !stopping) || ReadClock() + kReconnectPause >= deadline)
        throw;
    }
    if (!reused) std::this_thread::sleep_for(kReconnectPause);
  }
}

void Source::Connect() try {
  state_->link.Open(socket_dir_);
  table_.FollowRecall(socket_dir_ + "/" + std::string(kRecallFile));
} catch (...) {
  state_->link.Close();
  throw;
}

Source::Request Source::Ask(Form form, std::uint64_t count) {
  const Request request{form, table_.ReadRecall(), ReadClock()};
  state_->link.Send({form == Form::kNumbers ? "ID.RUN" : "ID.TEXT", sequence_, std::to_string(count)});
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
