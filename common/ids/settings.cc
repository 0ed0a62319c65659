#include "common/ids/settings.h"

#include <boost/describe/enumerators.hpp>
#include <boost/mp11/list.hpp>

namespace idlease {

static_assert(std::variant_size_v<KindSettings> ==
                  boost::mp11::mp_size<boost::describe::describe_enumerators<Kind>>(),
              "each Kind needs its row in KindSettings");

std::optional<Numerals> Settings::Spelling() const {
  if (encoding == Encoding::kBase62) return Numerals(kBase62, WidthOf(Max(), kBase62));
  return ByKind([](const auto& own) { return own.Spelling(); });
}

}  // namespace idlease
