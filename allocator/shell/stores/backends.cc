#include "allocator/shell/stores/backends.h"

#include <algorithm>
#include <array>

#include "allocator/shell/stores/sqlite/backend.h"
#include "allocator/shell/stores/zookeeper/backend.h"

namespace idlease {
namespace {

struct BackendKind {
  Flags (*flags)();  // The first one chooses this kind. The last kind has none, and is the default.
  Result<std::unique_ptr<StoreBackend>> (*make)(const Options&);
};

constexpr auto kKinds = std::to_array<BackendKind>({
    {ZooKeeperBackend::OwnFlags, ZooKeeperBackend::From},
    {SqliteBackend::OwnFlags, SqliteBackend::From},
});

}  // namespace

Flags StoreFlags() {
  Flags all;
  for (const BackendKind& kind : kKinds) all = all + kind.flags();
  return all;
}

Result<std::unique_ptr<StoreBackend>> ChooseBackend(const Options& options) {
  const auto is_chosen = [&](const Flags& flags) { return flags.empty() || options.Has(flags.front().name); };
  for (const BackendKind& kind : kKinds) {
    const Flags flags = kind.flags();
    for (const Flag& flag : flags) {
      if (options.Has(flag.name) && !is_chosen(flags))
        return Fail(ErrorCode::kInvalid, "{} needs --{}", options.Source(flag.name), flags.front().name);
    }
  }
  return std::ranges::find_if(kKinds, is_chosen, [](const BackendKind& kind) { return kind.flags(); })
      ->make(options);
}

}  // namespace idlease
