#include "tests/bench/replies.h"

#include <array>
#include <boost/endian/conversion.hpp>
#include <stdexcept>

#include "common/base/text.h"

namespace idlease::bench {
namespace {

[[noreturn]] void Reject(std::string_view bytes) {
  throw std::runtime_error("the server answered with " + Quote(bytes));
}

// Takes a short line off `rest`. For so few bytes a loop is faster than a search.
std::optional<std::string_view> TakeLine(std::string_view& rest) {
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == '\n') return std::exchange(rest, rest.substr(at + 1)).substr(0, at - 1);
  }
  return std::nullopt;
}

std::int64_t Number(std::string_view digits) {
  std::int64_t value = 0;
  for (const char digit : digits) {
    if (digit < '0' || digit > '9') Reject(digits);
    value = value * 10 + (digit - '0');
  }
  return value;
}

}  // namespace

std::int64_t Harvest::Verify() {
  std::ranges::sort(hashes);
  const std::int64_t count = numbers.size() + std::ssize(hashes) + others;
  if (count == 0 || numbers.CountDuplicates() > 0 || std::ranges::adjacent_find(hashes) != hashes.end())
    throw std::runtime_error("no ID came, or one came twice");
  return count;
}

int Replies::Read(std::string_view bytes, Harvest& harvest) {
  if (expect_ == Expect::kEcho) {
    ++harvest.others;
    return 1;
  }
  std::string_view rest = partial_.empty() ? bytes : partial_.append(bytes);
  const bool is_resp = expect_ == Expect::kNumbers || expect_ == Expect::kTexts;
  while (is_resp ? TakeResp(rest, harvest) : TakeHttp(rest, harvest)) continue;
  partial_ = std::string(rest);
  return std::exchange(completed_, 0);
}

bool Replies::TakeResp(std::string_view& rest, Harvest& harvest) {
  std::string_view after = rest;
  const std::optional<std::string_view> line = TakeLine(after);
  if (!line) return false;
  std::string_view id = line->substr(1);
  if (line->starts_with('*')) {
    left_in_list_ = Number(id);
    rest = after;
    return true;
  }
  if (line->starts_with('$')) {
    const auto length = static_cast<std::size_t>(Number(id));
    if (after.size() < length + 2) return false;
    id = after.substr(0, length);
    after.remove_prefix(length + 2);
  } else if (!line->starts_with(':')) {
    Reject(*line);
  }
  const std::string_view item(rest.begin(), after.begin());
  rest = after;
  Complete(1);
  if (expect_ == Expect::kTexts) {
    harvest.hashes.push_back(std::hash<std::string_view>()(id));
  } else {
    AddNumber(id, harvest);
    TakeSuccessors(item, rest, harvest);
  }
  return true;
}

// Most items are the one before with its last two digits raised. Comparing their bytes proves that as well as
// parsing would, and keeps the generator from being the limit.
void Replies::TakeSuccessors(std::string_view item, std::string_view& rest, Harvest& harvest) {
  const auto word = [](const char* at) {
    return boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(at));
  };
  const std::size_t size = item.size();
  if (size < 12 || size > 28 || last_ < 100) return;
  // Three words cover all before the last two digits.
  const std::size_t second = std::min<std::size_t>(8, size - 12);
  const std::array expected{word(item.data()), word(item.data() + second), word(item.data() + size - 12)};
  const std::int64_t most = std::min(
      {99 - last_ % 100, left_in_list_ > 0 ? left_in_list_ : 99, std::ssize(rest) / std::ssize(item)});
  std::int64_t count = 0;
  for (const char* at = rest.data(); count < most; ++count, at += size) {
    const auto ending = static_cast<std::uint64_t>(last_ % 100 + count + 1);
    const std::uint64_t tail = ('0' + ending / 10) | ('0' + ending % 10) << 8 | '\r' << 16 | '\n' << 24;
    if (word(at) != expected[0] || word(at + second) != expected[1] || word(at + size - 12) != expected[2] ||
        word(at + size - 8) >> 32 != tail)
      break;
  }
  rest.remove_prefix(static_cast<std::size_t>(count) * size);
  if (count == 0) return;
  harvest.numbers.AddRun(last_ + 1, count);
  last_ += count;
  Complete(count);
}

bool Replies::TakeHttp(std::string_view& rest, Harvest& harvest) {
  constexpr std::string_view kLength = "Content-Length: ";
  const std::size_t head_end = rest.find("\r\n\r\n");
  if (head_end == std::string_view::npos) return false;
  const std::size_t field = rest.find(kLength);
  if (!rest.starts_with("HTTP/1.1 ") || rest[9] > '3' || field > head_end) Reject(rest);
  std::string_view value = rest.substr(field + kLength.size());
  const auto length = static_cast<std::size_t>(Number(*TakeLine(value)));
  if (rest.size() < head_end + 4 + length) return false;
  if (expect_ == Expect::kHttpAnything) {
    ++harvest.others;
  } else {
    for (const std::string_view line : SplitWords(rest.substr(head_end + 4, length)))
      AddNumber(line, harvest);
  }
  rest.remove_prefix(head_end + 4 + length);
  Complete(1);
  return true;
}

void Replies::AddNumber(std::string_view digits, Harvest& harvest) {
  const std::int64_t id = Number(digits);
  if (std::exchange(last_, id) >= id) throw std::runtime_error("IDs did not rise");
  harvest.numbers.Add(id);
}

void Replies::Complete(std::int64_t items) {
  if (left_in_list_ == 0) {
    completed_ += static_cast<int>(items);
  } else {
    left_in_list_ -= items;
    completed_ += left_in_list_ == 0 ? 1 : 0;
  }
}

}  // namespace idlease::bench
