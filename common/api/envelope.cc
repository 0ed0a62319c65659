#include "common/api/envelope.h"

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/ids/terms.h"

namespace idlease {
namespace {

Failure WrongChecksum() {
  return Fail(ErrorCode::kDamaged, "it is damaged: its checksum is wrong, so it was cut short or changed");
}

}  // namespace

Result<Envelope> Envelope::Parse(std::string_view format, std::string_view line) {
  const std::vector<std::string_view> words = Split(line.substr(0, kKiB), ' ');
  const auto version = words.size() >= 3 ? ToInteger(words[2]) : std::nullopt;
  if (!version || words[0] != "idlease" || words[1] != format)
    return Fail(ErrorCode::kDamaged, "it is damaged, or is not an idlease {}", format);
  TRY(CheckFormatVersion(*version));
  if (*version < kFirstFormat || words.size() != 4) return WrongChecksum();
  return Envelope{static_cast<int>(*version), std::string(words[3])};
}

std::string Envelope::Line(std::string_view format) const {
  return fmt::format("idlease {} {} {}\n", format, version, sha256);
}

Result<void> Envelope::Check(std::string_view digest) const {
  if (digest == sha256) return {};
  return WrongChecksum();
}

Result<void> CheckFormatVersion(std::int64_t version) {
  if (version <= kNewestFormat) return {};
  return Fail(ErrorCode::kRefused,
              "it has format version {}, and this release reads up to {}; upgrade idlease", version,
              kNewestFormat);
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

}  // namespace idlease
