#include "allocator/core/leasing/lease_rules.h"
#include "allocator/core/leasing/sequence_rules.h"
#include "common/ids/setting_flags.h"
#include "tests/support/properties.h"
#include "tests/support/results.h"

namespace idlease {
namespace {

constexpr WallTime kNow = FromUnixMillis(1'800'000'000'000);
const AgentIdentity kAgent{"a", "h", "i", "v"};
const Requester kApplicant{kAgent, kNow};
const Author kAdmin{"admin", kNow};

Sequence Make(const SettingFlags& flags) { return Must(NewSequence(flags, 64, kAdmin)); }

RC_GTEST_PROP(LeaseRules, WholeBlocksCoverASequenceOnceAndEndAtItsMaximum, (bool at_top)) {
  const std::int64_t max = at_top ? kInt64Max : 500;
  const std::int64_t step = *rc::gen::inRange(1, 5);
  const std::int64_t block = *rc::gen::elementOf(std::vector<std::int64_t>{1, 7, 100, kInt64Max});
  Sequence sequence = Make({{"start", std::to_string(max - 100 * step)},
                            {"max", std::to_string(max)},
                            {"step", std::to_string(step)},
                            {"offset", std::to_string(max % step)},
                            {"block_size", std::to_string(block)}});
  for (std::int64_t last = max - 101 * step; last < max;) {
    const std::int64_t wanted = *rc::gen::inRange(1, 30);
    const std::int64_t block_now =
        at_top || sequence.leased_through >= 475 ? 1 : block;  // From 95% on, they shrink.
    const BlockLease lease = *LeaseBlocks("s", sequence, wanted, kApplicant);
    const std::int64_t count = (lease.last - lease.first) / step + 1;
    RC_ASSERT(lease.first == last + step);
    RC_ASSERT(lease.last == max || (count % block_now == 0 && count >= wanted && count - wanted < block_now));
    last = lease.last;
  }
  RC_ASSERT(LeaseBlocks("s", sequence, 1, kApplicant).Is(ErrorCode::kExhausted));
}

TEST(LeaseRules, OneAskCannotTakeTheSequence) {
  Sequence sequence = Make({{"max", "int32"}});
  EXPECT_LT(Must(LeaseBlocks("s", sequence, kInt64Max, kApplicant)).last, 2'300'000);
  EXPECT_TRUE(Fails(LeaseBlocks("s", sequence, 0, kApplicant), ErrorCode::kInvalid));
}

TEST(LeaseRules, AWorkerIdIsFreeOnlyFromItsCeiling) {
  Worker worker{.ceiling = kNow};
  const WorkerLease wanted{1, "token", kNow - 5ms, kNow + 10s};
  EXPECT_TRUE(Fails(LeaseWorker(worker, wanted, kNow - 1ms, kApplicant), ErrorCode::kNoWorker));
  EXPECT_EQ(Must(LeaseWorker(worker, wanted, kNow, kApplicant)).from, kNow);
  EXPECT_EQ(worker.ceiling, kNow + 10s);
}

TEST(LeaseRules, OnlyTheTokensHolderMovesTheCeiling) {
  Worker worker;
  Must(LeaseWorker(worker, {1, "mine", kNow, kNow + 10s}, kNow, kApplicant));
  EXPECT_TRUE(Fails(RenewWorker(worker, {1, "theirs"}, kNow + 1h), ErrorCode::kLeaseLost));
  EXPECT_TRUE(Fails(ReleaseWorker(worker, {1, "theirs"}, kNow), ErrorCode::kLeaseLost));
  EXPECT_EQ(Must(RenewWorker(worker, {1, "mine"}, kNow + 1s)).until, kNow + 10s);
  Must(ReleaseWorker(worker, {1, "mine"}, kNow - 1h));
  EXPECT_EQ(worker.ceiling, kNow);
  EXPECT_TRUE(Fails(RenewWorker(worker, {1, "mine"}, kNow + 1h), ErrorCode::kLeaseLost));
}

TEST(SequenceRules, NothingLowersACounterOrAMaximumBelowIt) {
  Sequence sequence = Make({});
  Must(LeaseBlocks("s", sequence, 1, kApplicant));
  Must(ApplyChange(sequence, {.floor = 500}, kAdmin));
  EXPECT_EQ(sequence.leased_through, 1'000'000);
  EXPECT_TRUE(Fails(ApplyChange(sequence, {.floor = 499}, kAdmin), ErrorCode::kRefused, "lowers"));
  EXPECT_TRUE(Fails(ApplyChange(sequence, {.settings = {{"max", "999999"}}}, kAdmin), ErrorCode::kRefused,
                    "below the counter"));
  EXPECT_TRUE(Fails(ApplyChange(sequence, {.settings = {{"step", "2"}}}, kAdmin), ErrorCode::kInvalid,
                    "cannot be changed"));
  Must(ApplyChange(sequence, {.settings = {{"max", "1000000"}}}, kAdmin));
  EXPECT_FALSE(DescribeSequence("s", sequence).next);
}

TEST(SequenceRules, AFloorRecomputesOnlyADefaultBlockSize) {
  Sequence automatic = Make({{"max", "int32"}});
  Sequence chosen = Make({{"max", "int32"}, {"block_size", "77"}});
  for (Sequence* sequence : {&automatic, &chosen})
    Must(ApplyChange(*sequence, {.floor = 2'142'483'648}, kAdmin));
  EXPECT_EQ(automatic.terms.settings.counter()->block_size, 100);
  EXPECT_EQ(chosen.terms.settings.counter()->block_size, 77);
  EXPECT_TRUE(CheckSameSettings("s", automatic, Must(ParseSettings({{"max", "int32"}}))));
}

TEST(SequenceRules, RefusesALayoutThatHasEndedOrNotBegun) {
  EXPECT_TRUE(Fails(NewSequence({{"kind", "snowflake"}, {"bits", "30,0,10,12"}}, 1, kAdmin),
                    ErrorCode::kInvalid, "ran out"));
  EXPECT_TRUE(Fails(NewSequence({{"kind", "snowflake"}, {"epoch", "2100-01-01"}}, 1, kAdmin),
                    ErrorCode::kInvalid, "future"));
}

}  // namespace
}  // namespace idlease
