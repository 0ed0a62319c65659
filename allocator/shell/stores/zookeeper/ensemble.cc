#include "allocator/shell/stores/zookeeper/ensemble.h"

#include <algorithm>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/io/address.h"

namespace idlease {

Result<Ensemble> Ensemble::Parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  Ensemble ensemble;
  for (const std::string_view server : Split(text.substr(0, slash), ',')) {
    ensemble.servers.push_back(Lower(TRY(ParseAddress(server)).Text()));
  }
  std::string_view root = slash == std::string_view::npos ? "idlease" : text.substr(slash + 1);
  if (root.ends_with('/')) root.remove_suffix(1);
  for (const std::string_view part : Split(root, '/')) {
    if (!CheckSequenceName(part) || (ensemble.root.empty() && part == "zookeeper")) {
      return Fail(ErrorCode::kInvalid, "{} is not a root such as /idlease or /apps/ids",
                  Quote(text.substr(slash)));
    }
    ensemble.root += fmt::format("/{}", part);
  }
  return ensemble;
}

std::string Ensemble::Text() const { return Join(servers, ",") + root; }

bool Ensemble::IsSameAs(const Ensemble& other) const {
  return root == other.root && std::ranges::find_first_of(servers, other.servers) != servers.end();
}

}  // namespace idlease
