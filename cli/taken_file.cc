#include "cli/taken_file.h"

#include <algorithm>
#include <array>

#include "cli/invocation.h"
#include "common/base/crypto.h"
#include "common/ids/taken_filter.h"

namespace idlease {
namespace {

constexpr std::int64_t kProgressEvery = 10'000'000;

struct Tally {
  std::int64_t codes = 0;
  std::int64_t others = 0;  // Of another length or alphabet, so the sequence could never issue them.
};

// Calls `take` with the number that each code spells.
template <typename Take>
Result<Tally> Scan(const Path& file, const Numerals& numerals, Take take) {
  Tally tally;
  TRY(ForEachLine(file, [&](std::string_view line) -> Result<void> {
    if (const std::optional<std::int64_t> value = numerals.TryRead(line)) {
      take(*value, ++tally.codes);
    } else if (line.find_first_of(" \t,;|/\"'") == std::string_view::npos) {
      ++tally.others;
    } else {  // To pass over it could leave a code unprotected.
      return Fail(ErrorCode::kInvalid,
                  "{} is not a bare code; put one on each line, with no quotes, URL or other column",
                  Quote(line));
    }
    return {};
  }));
  return tally;
}

}  // namespace

Result<std::string> WriteTakenFilter(const Path& codes, const CodeSettings& settings, const Path& directory) {
  if (std::error_code error; Exists(codes) && !std::filesystem::is_regular_file(codes, error))
    return Fail(ErrorCode::kInvalid, "{} is read twice, so it must be a regular file", codes.string());
  const Numerals numerals(settings.alphabet, settings.length);
  const Tally tally = TRY(Scan(codes, numerals, [](std::int64_t, std::int64_t count) {
    if (count % kProgressEvery == 0) Invocation::Remark(fmt::format("Counted {} codes", count));
  }));
  if (tally.codes == 0 || tally.codes > kMaxTakenCodes) {
    return Fail(ErrorCode::kInvalid, "{} has {} codes of {} characters in {}, and needs from 1 to {}",
                codes.string(), tally.codes, settings.length, FormatAlphabet(settings.alphabet),
                kMaxTakenCodes);
  }

  // Each code waits here while its part of the filter comes from memory.
  TakenFilter filter(tally.codes);
  std::array<std::optional<std::int64_t>, 16> waiting;
  const Tally again = TRY(Scan(codes, numerals, [&](std::int64_t value, std::int64_t count) {
    filter.Expect(value);
    if (const auto due = std::exchange(waiting[static_cast<std::size_t>(count) % waiting.size()], value))
      filter.Add(*due);
    if (count % kProgressEvery == 0)
      Invocation::Remark(fmt::format("Added {} of {} codes", count, tally.codes));
  }));
  for (const std::optional<std::int64_t>& value : waiting) {
    if (value) filter.Add(*value);
  }
  if (again.codes != tally.codes)
    return Fail(ErrorCode::kRefused, "{} changed while it was read", codes.string());

  std::string hash = Sha256(filter.bytes());
  const Path path = directory / TakenFilter::FileName(hash);
  TRY(MakeDirectory(directory, std::filesystem::perms(0755)));
  TRY(TRY(PrivateFile::Prepare(path)).Commit(filter.bytes()));
  std::error_code ignored;  // At worst it stays private, and the agent says that it cannot read it.
  std::filesystem::permissions(path, std::filesystem::perms(0644), ignored);
  Invocation::Remark(fmt::format(
      "The filter holds {}. Left out, since this sequence cannot issue them: {}.\n"
      "Copy {} into every agent's --filter-dir. An agent without it refuses to issue this sequence.",
      Count(static_cast<std::size_t>(tally.codes), "code"),
      Count(static_cast<std::size_t>(tally.others), "line"), path.string()));
  return hash;
}

}  // namespace idlease
