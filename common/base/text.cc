#include "common/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace idlease {
namespace {

bool IsSpace(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

}  // namespace

std::optional<std::int64_t> ToInteger(std::string_view text) {
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

Result<std::int64_t> ParseInteger(std::string_view text, std::int64_t least, std::int64_t most) {
  if (const auto value = ToInteger(text); value && *value >= least && *value <= most) return *value;
  return Fail(ErrorCode::kInvalid, "{} is not a whole number from {} to {}", Quote(text), least, most);
}

std::string Quote(std::string_view text) {
  constexpr std::size_t kShownBytes = 200;
  return fmt::format("{:?}{}", text.substr(0, kShownBytes), text.size() > kShownBytes ? "..." : "");
}

bool IsPrintableWord(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string Replace(std::string_view text, char from, char to) {
  std::string replaced(text);
  std::ranges::replace(replaced, from, to);
  return replaced;
}

std::string_view Trim(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const std::size_t end = text.find(separator);
    parts.push_back(Trim(text.substr(0, end)));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> SplitWords(std::string_view text) {
  std::vector<std::string_view> words;
  for (; !(text = Trim(text)).empty(); text.remove_prefix(words.back().size()))
    words.emplace_back(text.begin(), std::ranges::find_if(text, IsSpace));
  return words;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::vector<std::string> FirstFew(std::vector<std::string> items) {
  constexpr std::size_t kMost = 20;
  if (const std::size_t count = items.size(); count > kMost) {
    items.resize(kMost);
    items.push_back(fmt::format("and {} more", count - kMost));
  }
  return items;
}

std::string Count(std::size_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

}  // namespace idlease
