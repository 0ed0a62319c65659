// libidlease beside the cheapest shared counter.
#include <idlease/client.h>

#include <atomic>
#include <thread>

#include "tests/bench/rig.h"

namespace idlease::bench {
namespace {

constexpr std::int64_t kBetweenClockReads = 100'000;

// The consecutive IDs that a thread has seen since the last gap.
struct Streak {
  [[gnu::noinline]] void EndAt(std::int64_t previous, std::int64_t next) {
    if (next <= previous) throw std::runtime_error("IDs did not rise");
    ids.AddRun(first, previous - first + 1);
    first = next;
  }

  test::IdSet& ids;
  std::int64_t first;
};

// Checks each ID against the one before. Returns the last.
template <typename Next>
[[gnu::noinline]] std::int64_t DrawSome(Next next, std::int64_t previous, Streak& streak) {
  for (std::int64_t i = 0; i < kBetweenClockReads; ++i) {
    const std::int64_t id = next();
    if (id != previous + 1) [[unlikely]]
      streak.EndAt(previous, id);
    previous = id;
  }
  return previous;
}

// Returns the IDs a second, over a round.
template <typename Next>
double Draw(Next next, test::IdSet& ids) {
  Streak streak{ids, next()};
  std::int64_t last = streak.first;
  const auto began = std::chrono::steady_clock::now();
  while (std::chrono::steady_clock::now() - began < kRoundLength) last = DrawSome(next, last, streak);
  streak.EndAt(last, last + 1);
  return static_cast<double>(ids.size()) / Seconds(std::chrono::steady_clock::now() - began).count();
}

// Runs `draw` on each of so many threads at once.
std::function<Round()> OnThreads(std::size_t count, const std::function<double(test::IdSet&)>& draw) {
  return [=] {
    std::vector<test::IdSet> ids(count);
    std::atomic<double> rate = 0;
    std::vector<std::jthread> threads;
    while (threads.size() < count)
      threads.emplace_back([&, thread = threads.size()] { rate += draw(ids[thread]); });
    threads.clear();
    test::IdSet all;
    for (const test::IdSet& each : ids) all.Add(each);
    if (all.CountDuplicates() > 0) throw std::runtime_error("an ID came twice");
    return Round{rate};
  };
}

}  // namespace

void MeasureLibrary(Report& report) {
  const Rig rig;
  rig.UseBothCores();
  const CursorOptions options{rig.deployment.agents[0].directory};
  Cursor orders("orders", options);
  const auto cursor = [&](test::IdSet& ids) { return Draw([&] { return orders.Next(); }, ids); };
  std::atomic<std::int64_t> shared = 0;
  const auto fetch_add = [&](test::IdSet& ids) { return Draw([&] { return shared.fetch_add(1); }, ids); };

  report.BeginGroup("In process, refills included");
  report.Compare("`Cursor::Next`, 1 thread", OnThreads(1, cursor),
                 {{"An uncontended `fetch_add`", OnThreads(1, fetch_add), 2}});
  report.Compare(
      "`Cursor::Next`, 2 threads sharing a cursor", OnThreads(2, cursor),
      {{"One thread", OnThreads(1, cursor), 1.5}, {"A shared `fetch_add`", OnThreads(2, fetch_add)}});

  idlease_cursor* const handle = idlease_open("orders", options.socket_dir.c_str(), 0);
  const auto next_in_c = [handle] {
    std::int64_t id = 0;
    CHECK(idlease_next(handle, &id) == IDLEASE_OK);
    return id;
  };
  const auto c_cursor = [&](test::IdSet& ids) { return Draw(next_in_c, ids); };
  report.Compare("`idlease_next` in C, 1 thread", OnThreads(1, c_cursor),
                 {{"An uncontended `fetch_add`", OnThreads(1, fetch_add)}});
  report.Compare("`idlease_next` in C, 2 threads sharing a cursor", OnThreads(2, c_cursor),
                 {{"One thread", OnThreads(1, c_cursor)}});
  idlease_close(handle);
  Cursor events("events", options);
  report.Compare("`Cursor::Next`, Snowflake",
                 OnThreads(1, [&](test::IdSet& ids) { return Draw([&] { return events.Next(); }, ids); }),
                 {});
  Cursor links("links", options);
  report.Compare("`Cursor::NextText`, codes",
                 [&] {
                   Harvest harvest;
                   harvest.hashes.resize(3'000'000);
                   const Seconds took = Time([&] {
                     std::ranges::generate(harvest.hashes,
                                           [&] { return std::hash<std::string>()(links.NextText()); });
                   });
                   return Round{static_cast<double>(harvest.Verify()) / took.count()};
                 },
                 {});
}

}  // namespace idlease::bench
