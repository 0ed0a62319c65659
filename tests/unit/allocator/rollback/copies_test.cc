// Copies, in the cases that take too long or too much luck with real processes.
#include "allocator/core/store/record_format.h"
#include "common/api/json.h"
#include "tests/unit/world_fixture.h"

namespace idlease::sim {
namespace {

class Copies : public WorldFixture {
 protected:
  static Provenance Trace(World& world, const std::string& sequence, std::int64_t id) {
    const Whois request{.sequence = sequence, .id = std::to_string(id)};
    return Must(world.Ask(0, [request](Allocator& core) { return core.leases().Trace(request); }));
  }
};

TEST_F(Copies, ACloneOfALongRunningAgentPutsOnlyItsLatestIdsInDoubt) {
  World& world = Begin({.agents = 2});
  world.agents[0].cloneable = true;
  Restart(world.agents[0]);
  const std::int64_t early = Next("orders");
  world.RunFor(3 * kCheckpointInterval);
  const std::int64_t late = Next("orders");
  world.agents[1].StartAsCloneOf(world.agents[0], false);
  world.RunFor(4 * kReportInterval);
  EXPECT_FALSE(Trace(world, "orders", early).suspect);
  EXPECT_TRUE(Trace(world, "orders", late + 1).suspect);
  EXPECT_NE(Next("orders", 0), Next("orders", 1));
  EXPECT_TRUE(Assess().healthy);
  EXPECT_TRUE(Has(Problems(), "duplicates"));
  world.RunFor(kSuspectWarning);
  EXPECT_EQ(Problems(), "");
}

TEST_F(Copies, AnAgentThatMissedAnHourDropsItsLeasesButOneThatSleptThroughItDoesNot) {
  World& world = Begin();
  const std::int64_t first = Next("orders");
  world.agents[0].Pause(2 * kUnseenTime);  // Its boot clock runs on, as in a suspended laptop.
  world.RunFor(2 * kUnseenTime + 2 * kReportInterval);
  EXPECT_EQ(Next("orders"), first + 1);
  world.agents[0].SetClock(2 * kUnseenTime);
  world.allocators[0].SetClock(2 * kUnseenTime);
  world.RunFor(2 * kReportInterval);
  EXPECT_EQ(Next("orders"), first + kDefaultBlockSize);
}

TEST_F(Copies, AWorkerIdThatWasLeasedTwiceIsNamedAndRecalled) {
  World& world = Begin({.agents = 2}, {}, {{"bits", "41,0,0,12"}});
  Next("orders");
  const SimStore::Snapshot snapshot = world.store.TakeSnapshot();
  const WitnessState disk = world.allocators[0].disk();
  Next("events", 0);
  world.RunFor(2min);
  world.agents[0].CutFromAllocators(20s);
  world.allocators[0].ReplaceDisk(disk);
  world.store.Restore(snapshot);
  world.allocators[0].Start();
  world.RunFor(kWitnessWait);
  const std::int64_t doubtful = Next("events", 1);
  ASSERT_TRUE(
      world.RunUntil([&] { return world.store.Peek(KeyOf<Sequence>("events"))->freeze.has_value(); }, 30s));
  const RecoveryPlan plan = Must(world.Recover({.margin = 1, .hold_workers = 1h}));
  ASSERT_EQ(plan.suspects.size(), 1U);
  EXPECT_EQ(plan.suspects[0].worker, 0);
  EXPECT_TRUE(Trace(world, "events", doubtful).suspect);
  world.RunFor(3 * kReportInterval);
  for (const std::size_t agent : {0U, 1U})
    EXPECT_TRUE(Fails(world.Draw(agent, "events"), ErrorCode::kUnavailable, "holds back"));
}

TEST_F(Copies, ASuspectBlockIsRecalledThoughTheStoreFreezesAgainBeforeItsAgentHears) {
  World& world = Begin({.agents = 2});
  const SimStore::Snapshot snapshot = world.store.TakeSnapshot();
  const WitnessState disk = world.allocators[0].disk();
  Next("orders", 0);
  world.agents[0].CutFromAllocators(20s);
  world.allocators[0].ReplaceDisk(disk);
  world.store.Restore(snapshot);
  world.allocators[0].Start();
  world.RunFor(kWitnessWait);
  world.checker.Excuse({"orders"});
  EXPECT_EQ(Next("orders", 1), 1);
  ASSERT_TRUE(world.RunUntil([&] { return world.store.Peek(kClusterKey)->freeze.has_value(); }, 30s));

  world.agents[1].CutFromAllocators(20s);
  Must(world.Recover({.margin = 1, .hold_workers = 0s}));
  ASSERT_TRUE(world.AwaitServing());
  Record cluster = *world.store.Peek(kClusterKey);
  cluster.freeze = Freeze{cluster.epoch, TrueTime(), "a late receipt showed more"};
  world.store.Put(kClusterKey, Share(std::move(cluster)));
  world.RunFor(30s);
  EXPECT_TRUE(Fails(world.Draw(1, "orders"), ErrorCode::kUnavailable, "a late receipt"));
}

TEST_F(Copies, AReceiptForASequenceThatTheSnapshotLacksFreezesTheWholeStore) {
  World& world = Begin();
  const SimStore::Snapshot snapshot = world.store.TakeSnapshot();
  const WitnessState disk = world.allocators[0].disk();
  Must(world.Create("later"));
  Next("later");
  world.allocators[0].ReplaceDisk(disk);
  world.store.Restore(snapshot);
  world.allocators[0].Start();
  world.RunFor(kWitnessWait);
  EXPECT_EQ(Assess().store.state, StoreState::kFrozen);
  EXPECT_EQ(Must(world.Recover({.margin = 1, .hold_workers = 0s})).lost, std::vector<std::string>{"later"});
  EXPECT_TRUE(Fails(world.Create("later"), ErrorCode::kRefused, "--start well above"));

  // What is left to do is to create it again. It stands in the way of no later recovery.
  world.RunFor(kStaleAfter + kWitnessWait);
  EXPECT_TRUE(Assess().healthy) << Problems();
  EXPECT_TRUE(Has(Problems(), "idlease sequence create later --start"));
  EXPECT_FALSE(Must(world.Recover()).needed);
  Must(world.Create("later", {{"start", "5000000"}}));
  EXPECT_FALSE(Has(Problems(), "sequence_lost"));
}

TEST_F(Copies, AFloorThatSkipsNothingCannotStandInForTheMargin) {
  World& world = Begin({.allocators = 2}, {{"start", "6000000"}, {"block_size", "10"}});
  Next("orders");
  world.RunFor(kStaleAfter);
  const std::int64_t next = world.store.Peek(KeyOf<Sequence>("orders"))->progress().bound + 1;
  world.allocators[1].Kill();
  world.store.Restore({});
  world.RunFor(5s);
  const auto recover = [&](std::int64_t floor) {
    return world.Recover({.margin = 1'000, .floors = {{"orders", floor}}, .hold_workers = 0s});
  };
  for (const std::int64_t floor : {std::int64_t{5'000'000}, next})
    EXPECT_TRUE(Fails(recover(floor), ErrorCode::kRefused, "would skip nothing"));
  EXPECT_TRUE(Must(recover(7'000'000)).applied);
}

TEST_F(Copies, ASilentAllocatorDelaysAnAgentsFirstLeaseOnlyBriefly) {
  World& world = Begin({.allocators = 3});
  world.allocators[1].Pause(1h);
  for (int starts = 0; starts < 6; ++starts) {
    Restart(world.agents[0]);
    Next("orders");
  }
}

TEST(Formats, AnAnswerThatCannotBeReadSpoilsNoOther) {
  const Terms terms{Must(ParseSettings({}))};
  std::string text = ToJson(ExchangeReply{.answers = {{"fancy", terms}, {"plain", terms}}});
  text.insert(text.find(R"("kind")"), R"("colour":"blue",)");
  const ExchangeReply reply = Must(FromJson<ExchangeReply>(text));
  EXPECT_FALSE(reply.answers.at(0).terms);
  EXPECT_TRUE(Has(reply.answers.at(0).error.value().message, "\"fancy\" uses a feature of a newer release"));
  EXPECT_EQ(reply.answers.at(1).terms.value().settings, terms.settings);
}

// A release refuses any setting that it does not know.
TEST(Formats, ASequenceWithDefaultSettingsHasOnlyThoseOfTheFirstFormat) {
  const std::map<std::string, std::string> first_format{
      {"range", "block_size encoding kind max max_rate offset reserve start step"},
      {"snowflake", "bits encoding epoch exclude_workers kind layout max_rate reserve tick"},
      {"code", "algorithm alphabet block_size blocklist kind length max_rate reserve start taken"}};
  for (const auto& [kind, expected] : first_format) {
    const Settings settings = Must(ParseSettings({{"kind", kind}}));
    std::vector<std::string> names;
    for (const auto& [name, text] : ShowSettings(settings)) names.push_back(name);
    EXPECT_EQ(Join(names, " "), expected);
    EXPECT_EQ(FormatOf(settings), kFirstFormat);
  }
}

TEST(Formats, ARecordHasTheLowestVersionThatCanHoldIt) {
  Record record{.body = Sequence{.terms = {Must(ParseSettings({}))}, .workers_from = kStart}};
  EXPECT_TRUE(Must(EncodeRecord("sequences/a", record)).starts_with("idlease record 1 "));
  record.As<Sequence>().AddSuspect({.first = 1, .last = 2});
  EXPECT_TRUE(Must(EncodeRecord("sequences/a", record)).starts_with("idlease record 2 "));
  EXPECT_TRUE(EncodeWitness({.records = {{"sequences/a", Share(record)}}}).starts_with("idlease witness 2 "));
}

}  // namespace
}  // namespace idlease::sim
