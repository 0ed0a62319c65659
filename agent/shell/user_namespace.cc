#include "agent/shell/user_namespace.h"

#include "common/base/text.h"
#include "common/io/files.h"

namespace idlease {
namespace {

constexpr std::int64_t kDefaultOverflowUser = 65534;

// The unit's ProcSubset= hides the setting.
std::int64_t OverflowUser() {
  const Result<std::string> setting = ReadTextFile("/proc/sys/kernel/overflowuid");
  return ToInteger(setting ? Trim(*setting) : "").value_or(kDefaultOverflowUser);
}

bool MapsEveryUser() {
  const Result<std::string> map = ReadTextFile("/proc/self/uid_map");
  return map && SplitWords(*map) == std::vector<std::string_view>{"0", "0", "4294967295"};
}

}  // namespace

Result<void> CheckIdentifiesOneUser(UserId user) {
  if (user != OverflowUser() || MapsEveryUser()) return {};
  return Fail(
      ErrorCode::kInvalid,
      "user {} stands for every user from outside the agent's user namespace, so the rule would admit "
      "them all; run the application as a user of its own",
      user);
}

}  // namespace idlease
