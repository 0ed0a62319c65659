#include "agent/core/access.h"

#include "common/base/names.h"
#include "common/base/text.h"

namespace idlease {

Result<void> CheckAllowed(const std::vector<AllowRule>& rules, std::string_view sequence,
                          std::optional<UserId> user) {
  bool limited = false;
  for (const AllowRule& rule : rules) {
    if (!MatchesAny(rule.pattern, sequence)) continue;
    if (rule.user == user) return {};
    limited = true;
  }
  if (!limited) return {};
  return Fail(ErrorCode::kForbidden, "the agent's --allow keeps {} to certain Unix users, and {}",
              Quote(sequence),
              user ? fmt::format("user {} is not one", *user) : "TCP does not show who calls");
}

}  // namespace idlease
