// A program of its own, since it replaces the allocator of memory.
#include <cstdlib>
#include <new>

#include "agent/core/protocol/resp_session.h"
#include "tests/unit/world_fixture.h"

namespace {
std::size_t allocations = 0;
}

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return operator new(size); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace idlease::sim {
namespace {

using ServingPath = WorldFixture;

TEST_F(ServingPath, APipelineAllocatesNothing) {
  World& world = Begin();
  Next("orders");
  Next("events");
  std::string pipeline;
  for (int i = 0; i < 20; ++i)
    pipeline += "*2\r\n$4\r\nINCR\r\n$6\r\norders\r\nLPOP orders 50\r\nLPOP events\r\nID.RANGE orders 9\r\n";
  Agent& agent = world.agents[0].core();
  RespSession session(agent, {.user = 0});
  Buffer out;
  out.Append(std::string(kTurnBytes, ' '));  // As large as a turn can make it.
  for (const bool warm : {false, true}) {
    const BootTime now = world.agents[0].ReadClocks().boot + (warm ? 2ms : 1ms);
    std::string_view input = pipeline;
    out.Clear();
    const std::size_t before = allocations;
    const RespSession::State state = session.Run(input, out, now, {now, TrueTime()});
    agent.WakeAt(now);
    const std::size_t made = allocations - before;
    EXPECT_EQ(made == 0, warm) << made;
    EXPECT_EQ(state, RespSession::State::kNeedsInput);
    EXPECT_EQ(out.text().find('-'), std::string_view::npos);
  }
}

}  // namespace
}  // namespace idlease::sim
