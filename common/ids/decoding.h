// From the text of an ID to what it stands for.
#pragma once

#include <string_view>

#include "common/ids/built_in.h"
#include "common/ids/terms.h"

namespace idlease {

// The number that was leased: the ID itself, or a code's counter value.
Result<std::int64_t> LeasedValueOf(const Terms& terms, std::string_view id);

Result<Decoded> DecodeId(const Terms& terms, std::string_view id);
Result<Decoded> DecodeId(const BuiltInKind& kind, std::string_view id);

}  // namespace idlease
