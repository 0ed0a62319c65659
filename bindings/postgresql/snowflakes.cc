#include "bindings/postgresql/snowflakes.h"

#include "common/base/limits.h"
#include "common/ids/layout.h"

namespace idlease::bindings {
namespace {

template <typename T>
T Require(std::string_view what, Result<T> result) {
  if (!result) throw Error(IDLEASE_INVALID, Within(what, result.error()).message);
  return *std::move(result);
}

Layout LayoutOf(const LayoutFlags& flags) {
  Layout layout = Require("layout", FindLayout(flags.layout));
  if (!flags.epoch.empty()) layout.epoch = Require("epoch", ParseTime(flags.epoch));
  if (!flags.bits.empty()) layout.bits = Require("bits", ParseBits(flags.bits));
  if (!flags.tick.empty()) layout.tick = Require("tick", ParseDuration(flags.tick));
  if (layout.tick == 0ms) throw Error(IDLEASE_INVALID, "tick: it must be above zero");
  return layout;
}

}  // namespace

Outcome TimeOf(const LayoutFlags& flags, std::int64_t id, std::int64_t& time) noexcept {
  return Contain([&] { time = UnixMillis(Require("id", LayoutOf(flags).Decode(id)).time); });
}

Outcome FirstId(const LayoutFlags& flags, std::int64_t time, std::int64_t& id) noexcept {
  return Contain([&] {
    const Layout layout = LayoutOf(flags);
    const std::int64_t tick = layout.TickFrom(std::clamp(FromUnixMillis(time), layout.epoch, layout.End()));
    id = layout.StartOf(tick) < layout.End() ? layout.Compose(tick, 0, 0) : layout.Max();
  });
}

}  // namespace idlease::bindings
