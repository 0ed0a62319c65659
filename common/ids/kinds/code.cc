#include "common/ids/kinds/code.h"

#include "common/base/crypto.h"
#include "common/base/random.h"
#include "common/ids/kinds/range.h"
#include "common/ids/permutation.h"
#include "common/ids/word_filter.h"

namespace idlease {
namespace {

// A list in another format would block nothing.
Result<void> CheckWordsAreBare(const CodeSettings& code) {
  for (const std::string_view word : SplitWords(code.blocklist)) {
    const std::size_t mark =
        word.starts_with('#') || word.starts_with('\'') ? 0 : word.find_first_of(",;|\"");
    if (mark == std::string_view::npos || code.alphabet.contains(word[mark])) continue;
    return Fail(
        ErrorCode::kInvalid,
        "--blocklist: {} is not a bare word; put one on each line, with no quotes, comment or other column",
        Quote(word));
  }
  return {};
}

}  // namespace

Result<CodeSettings> CodeSettings::Parse(const SettingFlags& flags) {
  CodeSettings code{.alphabet = std::string(kBase62)};
  std::int64_t length = 7;
  TRY(Override(flags, "alphabet", code.alphabet, ParseAlphabet));
  TRY(Override(flags, "length", length, IntegerFrom(1, 1'000)));
  code.length = static_cast<std::size_t>(length);
  const std::optional<std::int64_t> codes = CountTexts(code.alphabet, code.length);
  if (!codes) {
    return Fail(ErrorCode::kInvalid,
                "--length {} makes 2^63 codes or more; the longest in this alphabet is {}", length,
                WidthOf(kInt64Max, code.alphabet) - 1);
  }
  code.counter = TRY(ParseCounter(flags, {.start = 0, .max = *codes - 1}));
  if (const auto name = flags.find("algorithm"); name != flags.end() && name->second != kPermutationName)
    return Fail(ErrorCode::kInvalid, "--algorithm {} is not {}, the only one", Quote(name->second),
                kPermutationName);
  TRY(Override(flags, "blocklist", code.blocklist, ParseBlocklist));
  TRY(Override(flags, "taken", code.taken, [](std::string_view hash) -> Result<std::string> {
    if (!hash.empty()) TRY(CheckSha256(hash));
    return std::string(hash);
  }));
  return code;
}

void CodeSettings::Show(SettingFlags& flags) const {
  flags["start"] = std::to_string(counter.start);
  flags["block_size"] = std::to_string(counter.block_size);
  flags["length"] = std::to_string(length);
  flags["alphabet"] = FormatAlphabet(alphabet);
  flags["algorithm"] = kPermutationName;
  flags["blocklist"] = blocklist;
  flags["taken"] = taken;
}

// With too many words, an agent would run through the whole sequence in search of a code that it may issue.
Result<void> CodeSettings::CheckCanIssue(WallTime) const {
  constexpr int kSamples = 1'000;
  constexpr int kMostBlockedPercent = 95;
  TRY(CheckWordsAreBare(*this));
  const WordFilter words(blocklist);
  const Numerals numerals = *Spelling();
  Random random(1);
  int blocked = 0;
  for (int i = 0; i < kSamples; ++i)
    blocked += words.Blocks(numerals.Text(random.Between<std::int64_t>(0, counter.max))) ? 1 : 0;
  if (100 * blocked <= kMostBlockedPercent * kSamples) return {};
  return Fail(ErrorCode::kInvalid,
              "blocked words would rule out {}% of the codes, and the limit is {}%; drop the shortest words "
              "of --blocklist, or change --alphabet",
              100 - 100 * (kSamples - blocked) / kSamples, kMostBlockedPercent);
}

Failure CodeSettings::Exhausted(std::string_view name) {
  return Fail(ErrorCode::kExhausted,
              "{} has used all its codes; move to a new sequence with a greater --length", name);
}

std::int64_t CodeSettings::LeasedValue(std::int64_t number, const std::optional<std::string>& key) const {
  return Permutation(*key, counter.max + 1).Invert(number);
}

Result<void> CodeSettings::Explain(std::int64_t value, Decoded& decoded) {
  decoded.counter = value;
  return {};
}

}  // namespace idlease
