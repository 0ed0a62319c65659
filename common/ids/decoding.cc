#include "common/ids/decoding.h"

#include "common/base/text.h"
#include "common/ids/built_in.h"

namespace idlease {

Result<std::int64_t> LeasedValueOf(const Terms& terms, std::string_view id) {
  const std::optional<Numerals> numerals = terms.settings.Spelling();
  const std::int64_t value = TRY(Within("the ID", numerals ? numerals->Read(id) : ParseInteger(id, 0)));
  return terms.settings.ByKind([&](const auto& own) { return own.LeasedValue(value, terms.code_key); });
}

Result<Decoded> DecodeId(const Terms& terms, std::string_view id) {
  const std::int64_t value = TRY(LeasedValueOf(terms, id));
  Decoded decoded{std::string(id)};
  if (terms.settings.encoding != Encoding::kDecimal) decoded.value = value;
  TRY(terms.settings.ByKind([&](const auto& own) { return own.Explain(value, decoded); }));
  return decoded;
}

Result<Decoded> DecodeId(const BuiltInKind& kind, std::string_view id) {
  const std::optional<WallTime> time = TRY(kind.TimeOf(id));
  return Decoded{.id = std::string(id), .time = time};
}

}  // namespace idlease
