#pragma once

#include <list>
#include <string>

#include "common/base/limits.h"

namespace idlease {

// The replies that one caller has yet to read. All connections share one budget for them.
class Backlog {
 public:
  explicit Backlog(std::size_t& total_bytes) : total_bytes_(total_bytes) {}
  Backlog(const Backlog&) = delete;
  ~Backlog() { total_bytes_ -= bytes_; }

  bool IsEmpty() const { return bytes_ == 0; }
  // A connection with a full backlog must run no more commands.
  bool IsFull() const {
    return bytes_ >= kMaxBacklogBytes || (bytes_ > 0 && total_bytes_ >= kMaxTotalBacklogBytes);
  }

  void Append(std::string_view bytes) {
    if (chunks_.empty() || chunks_.back().size() + bytes.size() > kTurnBytes) chunks_.emplace_back();
    chunks_.back() += bytes;
    bytes_ += bytes.size();
    total_bytes_ += bytes.size();
  }

  std::string_view Front() const { return std::string_view(chunks_.front()).substr(sent_of_front_); }

  std::string All() const {
    std::string all;
    for (const std::string& chunk : chunks_) all += chunk;
    return all.substr(sent_of_front_);
  }

  void Consume(std::size_t bytes) {
    bytes_ -= bytes;
    total_bytes_ -= bytes;
    sent_of_front_ += bytes;
    if (sent_of_front_ < chunks_.front().size()) return;
    chunks_.pop_front();
    sent_of_front_ = 0;
  }

 private:
  std::list<std::string> chunks_;
  std::size_t sent_of_front_ = 0;
  std::size_t bytes_ = 0;
  std::size_t& total_bytes_;
};

}  // namespace idlease
