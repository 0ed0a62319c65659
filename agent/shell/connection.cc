#include "agent/shell/connection.h"

#include <poll.h>

#include <boost/asio/post.hpp>

#include "common/base/crypto.h"
#include "common/io/host.h"

namespace idlease {

namespace asio = boost::asio;
using IoError = boost::system::error_code;

// Turns follow each other this closely only while the agent is saturated.
constexpr auto kBusyGap = 12us;
// Looking for a hang-up takes a system call, which a request that is served sooner than this never pays for.
constexpr Duration kHangUpCheckInterval = 10ms;

Connection::Connection(Socket socket, Listener::Seat seat, std::unique_ptr<Session> session,
                       std::shared_ptr<Shared> shared)
    : shared_(std::move(shared)),
      socket_(std::move(socket)),
      seat_(std::move(seat)),
      session_(std::move(session)),
      backlog_(shared_->backlog_bytes) {
  shared_->connections.insert(this);
}

Connection::~Connection() { shared_->connections.erase(this); }

void Connection::Start(const PassedConnection& passed) {
  protocol_ = passed.protocol;
  session_->Restore(passed.trusted, Unhex(passed.preamble), ReadClocks());
  Send(Unhex(passed.unsent));
  const std::string unread = Unhex(passed.unread);
  input_.resize(std::max(input_.size(), unread.size()));
  std::ranges::copy(unread, input_.begin());
  // An idle connection is never closed, so callers without the password could otherwise use up the limit.
  if (!session_->IsTrusted()) {
    shared_->loop.After(kHttpTimeout, [weak = weak_from_this()] {
      if (const auto self = weak.lock(); self && !self->session_->IsTrusted()) self->socket_.close();
    });
  }
  unread.empty() ? Read() : OnInput(unread.size());
}

void Connection::Resume() {
  const Now now = ReadClocks();
  if (now.boot - std::max(received_at_, checked_at_) >= kHangUpCheckInterval) {
    checked_at_ = now.boot;
    CloseIfAbandoned();
  }
  TakeTurn(now);
}

// A Unix socket tells a caller that has gone from one that has only finished sending. TCP shows both as the
// end of input, until something is sent: a caller that has gone then resets the connection.
void Connection::CloseIfAbandoned() {
  pollfd caller{.fd = socket_.native_handle(), .events = POLLRDHUP, .revents = 0};
  if (poll(&caller, 1, 0) <= 0) return;
  if ((caller.revents & (POLLHUP | POLLERR)) != 0) return socket_.close();
  if (session_->caller().user) return;  // Only a Unix socket names one.
  Buffer ahead;
  session_->WriteAhead(ahead);
  Send(ahead.text());
}

void Connection::Interrupt() {
  if (socket_.is_open()) socket_.cancel();
  if (std::exchange(stalled_, false))
    asio::post(socket_.get_executor(), [self = shared_from_this()] { self->Resume(); });
}

bool Connection::HandOver() {
  const std::shared_ptr<const PassConnection> pass_connection =
      shared_->pass_connection;  // It may call the takeover off.
  const PassedConnection passed{protocol_, session_->IsTrusted(), Hex(session_->Preamble()), Hex(unread_),
                                Hex(backlog_.All())};
  if (!(*pass_connection)(passed, socket_.native_handle())) return false;
  const Descriptor ours(socket_.release());  // Merely closing it would leave it in this process's epoll set.
  return true;
}

// A saturated agent is likely to find the next request there after the others' turns, and need not ask the
// kernel to watch for it. One handler serves the whole queue.
void Connection::QueueToRead() {
  if (Connection* const last = std::exchange(shared_->last_reader, this)) {
    last->next_reader_ = shared_from_this();
    return;
  }
  asio::post(socket_.get_executor(), [reader = shared_from_this()]() mutable {
    reader->shared_->last_reader = nullptr;
    while (reader) {
      std::shared_ptr<Connection> next = std::move(reader->next_reader_);
      reader->ReadAtOnce();
      reader = std::move(next);
    }
  });
}

bool Connection::PrepareToRead() {
  if (!socket_.is_open() || (shared_->pass_connection && HandOver())) return false;
  if (!unread_.empty()) std::memmove(input_.data(), unread_.data(), unread_.size());
  // An idle connection stays small. One that fills its buffer gets room for the largest request.
  if (filled_input_) input_.resize(kMaxFrameBytes);
  unread_ = {input_.data(), unread_.size()};
  return true;
}

void Connection::ReadAtOnce() {
  if (!PrepareToRead()) return;
  IoError error;
  const std::size_t size = socket_.read_some(asio::buffer(input_) + unread_.size(), error);
  if (!error) OnInput(unread_.size() + size);
  if (error == asio::error::would_block) Read();
}

void Connection::Read() {
  if (!PrepareToRead()) return;
  socket_.async_read_some(asio::buffer(input_) + unread_.size(),
                          [self = shared_from_this()](IoError error, std::size_t size) {
                            if (!error) self->OnInput(self->unread_.size() + size);
                            if (error == asio::error::operation_aborted) self->Read();
                          });
}

void Connection::OnInput(std::size_t size) {
  unread_ = {input_.data(), size};
  filled_input_ = size == input_.size();
  const Now now = ReadClocks();
  received_at_ = now.boot;
  TakeTurn(now);
}

void Connection::TakeTurn(Now now) {
  if (!socket_.is_open()) return;
  if (shared_->pass_connection && session_->IsAtRest() && HandOver()) return;
  if (backlog_.IsFull()) return Stall();
  shared_->driver.CheckGeneration();
  Buffer& out = shared_->out;
  out.Clear();
  const auto progress = session_->progress();
  // During a takeover it only finishes what it has begun.
  std::string_view nothing;
  const bool finishing = shared_->pass_connection != nullptr;
  const Session::State state = session_->Run(finishing ? nothing : unread_, out, received_at_, now);
  Send(out.text());
  if (state == Session::State::kNeedsInput && !finishing) {
    now.boot - std::exchange(shared_->last_turn_at, now.boot) < kBusyGap ? QueueToRead() : Read();
  } else if (state == Session::State::kWaits && session_->retry_at() > now.boot) {
    shared_->driver.Park(shared_from_this(), session_->retry_at(), session_->progress() != progress);
  } else if (state != Session::State::kCloses) {
    asio::post(socket_.get_executor(), [self = shared_from_this()] { self->Resume(); });
  }
  shared_->driver.Act(now.boot);
}

void Connection::Send(std::string_view bytes) {
  const bool flushing = !backlog_.IsEmpty();
  if (!flushing && !bytes.empty()) bytes.remove_prefix(WriteSome(bytes));
  if (bytes.empty() || !socket_.is_open()) return;
  backlog_.Append(bytes);
  if (!flushing) AwaitRoom();
}

std::size_t Connection::WriteSome(std::string_view bytes) {
  IoError error;
  const std::size_t written = socket_.write_some(asio::buffer(bytes), error);
  if (error && error != asio::error::would_block) socket_.close();
  return written;
}

void Connection::AwaitRoom() {
  socket_.async_wait(Socket::wait_write, [self = shared_from_this()](IoError error) {
    if ((!error || error == asio::error::operation_aborted) && self->socket_.is_open()) self->Flush();
  });
}

void Connection::Flush() {
  while (!backlog_.IsEmpty()) {
    const std::size_t written = WriteSome(backlog_.Front());
    if (written == 0) break;
    backlog_.Consume(written);
    flushed_at_ = ReadBootClock();
  }
  if (!backlog_.IsEmpty() && socket_.is_open()) AwaitRoom();
  if (!backlog_.IsFull() && std::exchange(stalled_, false)) Resume();
}

// A caller that will not read until it has written everything would hang for ever, so it is cut off.
void Connection::Stall() {
  stalled_ = true;
  flushed_at_ = ReadBootClock();
  if (!std::exchange(watched_, true)) Watch();
}

void Connection::Watch() {
  shared_->loop.After(flushed_at_ + kMaxStall - ReadBootClock(), [weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) return;
    self->watched_ = self->stalled_;
    if (!self->stalled_) return;
    ReadBootClock() >= self->flushed_at_ + kMaxStall ? self->socket_.close() : self->Watch();
  });
}

}  // namespace idlease
