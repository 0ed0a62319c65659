#include "agent/core/protocol/id_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <span>

namespace idlease {
namespace {

constexpr std::int64_t kIdsPerWrite = 250;
// A copy of fixed length is a few instructions, and the next write covers its excess. This holds any number
// with its framing.
using Item = std::array<char, 32>;

constexpr auto kTwoDigits = [] {
  std::array<std::array<char, 2>, 100> table{};
  for (std::size_t i = 0; i < table.size(); ++i)
    table[i] = {static_cast<char>('0' + i / 10), static_cast<char>('0' + i % 10)};
  return table;
}();

bool NeedsEscape(char c) { return c == '"' || c == '\\'; }

// For a few bytes, where a call of memcpy would cost more than the copy.
char* Put(char* out, std::string_view text) {
  for (const char c : text) *out++ = c;
  return out;
}

char* PutOpening(char* out, const Framing& framing, std::size_t length) {
  if (!framing.bulk) return Put(out, framing.before);
  *out++ = '$';
  if (length >= 10) *out++ = static_cast<char>('0' + length / 10);
  *out++ = static_cast<char>('0' + length % 10);
  return Put(out, "\r\n");
}

char* PutNumber(char* out, const Framing& framing, std::int64_t id) {
  // The opening needs the number of digits, so they go first, past where it will end.
  char* const digits = out + (!framing.bulk ? framing.before.size() : id < 1'000'000'000 ? 4 : 5);
  char* const end = std::to_chars(digits, out + sizeof(Item), id).ptr;
  PutOpening(out, framing, static_cast<std::size_t>(end - digits));
  return Put(end, framing.after);
}

std::int64_t CountDigits(const Run& run) {
  std::int64_t digits = run.count;
  for (std::int64_t power = 1; power <= run.Last() / 10;) {
    power *= 10;
    digits += std::min(run.count, (run.Last() - power) / run.step + 1);
  }
  return digits;
}

}  // namespace

bool IdWriter::Write(const Order& order, Buffer& out) {
  for (bool done = false; !done;) {
    if (out.size() >= kTurnBytes) return false;
    if (order.text.empty()) {
      const Run& run = order.runs[run_];
      const std::int64_t count = std::min(run.count - written_, kIdsPerWrite);
      WriteNumbers({run.first + written_ * run.step, count, run.step}, out);
      written_ = count == run.count - written_ ? 0 : written_ + count;
      done = written_ == 0 && ++run_ == order.runs.size();
    } else {
      const std::size_t from = static_cast<std::size_t>(written_) * order.width;
      WriteText(std::string_view(order.text).substr(from, kIdsPerWrite * order.width), order.width, out);
      done = (written_ += kIdsPerWrite) >= order.taken;
    }
  }
  out.EndAt(Put(out.Space(framing_->after_last.size()) - framing_->after.size(), framing_->after_last));
  return true;
}

// A hundred neighbours differ only in their last two digits, so most are copied, not converted.
void IdWriter::WriteNumbers(const Run& run, Buffer& buffer) const {
  const Framing framing = *framing_;
  char* out = buffer.Space(static_cast<std::size_t>(run.count + 1) * sizeof(Item));
  for (std::int64_t i = 0; i < run.count;) {
    const std::int64_t id = run.first + i++ * run.step;
    const auto length = PutNumber(out, framing, id) - out;
    const std::int64_t copies = run.step == 1 && id >= 10 ? std::min(run.count - i, 99 - id % 100) : 0;
    if (copies > 0) {
      const auto last_two = length - std::ssize(framing.after) - 2;
      Item item;
      std::memcpy(item.data(), out, sizeof(Item));
      for (const auto& digits :
           std::span(kTwoDigits)
               .subspan(static_cast<std::size_t>(id % 100 + 1), static_cast<std::size_t>(copies))) {
        std::memcpy(out += length, item.data(), sizeof(Item));
        std::memcpy(out + last_two, digits.data(), digits.size());
      }
      i += copies;
    }
    out += length;
  }
  buffer.EndAt(out);
}

void IdWriter::WriteText(std::string_view text, std::size_t width, Buffer& buffer) const {
  Item opening{};
  const auto opening_size = PutOpening(opening.data(), *framing_, width) - opening.data();
  std::array<char, 2> after{};
  const auto after_size = Put(after.data(), framing_->after) - after.data();
  const bool escapes = framing_->escapes && std::ranges::any_of(text, NeedsEscape);
  char* out = buffer.Space(2 * text.size() + (text.size() / width + 1) * sizeof(Item));
  for (; !text.empty(); text.remove_prefix(width)) {
    std::memcpy(out, opening.data(), sizeof(std::uint64_t));
    out += opening_size;
    if (escapes) {
      for (const char c : text.substr(0, width)) {
        if (NeedsEscape(c)) *out++ = '\\';
        *out++ = c;
      }
    } else if (width <= sizeof(Item) / 2 && text.size() >= sizeof(Item) / 2) {
      out = static_cast<char*>(std::memcpy(out, text.data(), sizeof(Item) / 2)) + width;
    } else {
      out += text.copy(out, width);
    }
    out = static_cast<char*>(std::memcpy(out, after.data(), after.size())) + after_size;
  }
  buffer.EndAt(out);
}

std::size_t IdWriter::Size(const Order& order, const Framing& framing) {
  std::int64_t bytes = order.taken * std::ssize(framing.before) +
                       (order.taken - 1) * std::ssize(framing.after) + std::ssize(framing.after_last) +
                       std::ssize(order.text);
  if (framing.escapes) bytes += std::ranges::count_if(order.text, NeedsEscape);
  if (order.text.empty()) {
    for (const Run& run : order.runs) bytes += CountDigits(run);
  }
  return static_cast<std::size_t>(bytes);
}

}  // namespace idlease
