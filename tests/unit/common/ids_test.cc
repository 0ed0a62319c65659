// Text, times, settings and layouts.

#include "common/base/limits.h"
#include "common/base/names.h"
#include "common/ids/setting_flags.h"
#include "common/ids/settings.h"
#include "tests/support/properties.h"
#include "tests/support/results.h"

namespace idlease {
namespace {

RC_GTEST_PROP(Time, ReadsBackWhatItWrites, ()) {
  const WallTime time =
      FromUnixMillis(*rc::gen::resize(100, rc::gen::inRange<std::int64_t>(0, UnixMillis(kEndOfTime) + 1)));
  RC_ASSERT(UnixMillis(*ParseTime(FormatTime(time))) == UnixMillis(time));
  RC_ASSERT(ParseDuration(FormatDuration(time.time_since_epoch()))->count() == UnixMillis(time));
}

TEST(Time, TakesTheFormsThatPeopleType) {
  for (const char* text :
       {"2020-01-01", "1577836800000", "2020-01-01T00:00:00Z", "2020-01-01T01:30:00.000999+01:30"}) {
    EXPECT_EQ(UnixMillis(Must(ParseTime(text))), 1577836800000) << text;
  }
  for (const char* text :
       {"", "2021-02-29", "2020-01-01T00:00:00", "1969-12-31", "-1", "2020-01-01x", "01/02/2024"}) {
    EXPECT_TRUE(Fails(ParseTime(text), ErrorCode::kInvalid, "not a time")) << text;
  }
  for (const char* text : {"2024", "20240101", "1288834974"})
    EXPECT_TRUE(Fails(ParseTime(text), ErrorCode::kInvalid, "as Unix milliseconds is 1970-01-"));
  for (const char* text : {"", "5", "m", "-1s", "1.5s", "99999999999999999d"}) {
    EXPECT_TRUE(Fails(ParseDuration(text), ErrorCode::kInvalid, "not a duration")) << text;
  }
}

RC_GTEST_PROP(Text, AnyBytesAreQuotedOnOneLine, (const std::string& bytes)) {
  RC_ASSERT(Quote(bytes).find_first_of("\r\n\x1b") == std::string::npos);
}

TEST(Text, NamesCannotLeaveTheirPlaceInTheStore) {
  for (const char* name : {"", "..", ".hidden", "a/b", "a b", "é"})
    EXPECT_FALSE(CheckSequenceName(name)) << name;
  EXPECT_TRUE(CheckSequenceName(std::string(kMaxNameBytes, 'a')));
  EXPECT_FALSE(CheckSequenceName(std::string(kMaxNameBytes + 1, 'a')));
  EXPECT_TRUE(CheckLabel("<script>\"é\\ x"));
  for (const char* label : {"", "a\nb", "\x1b[0m", "\xff"}) EXPECT_FALSE(CheckLabel(label));
}

TEST(Layout, DecodesDiscordsPublishedExample) {
  const SnowflakeParts parts = Must(Must(FindLayout("discord")).Decode(175928847299117063));
  EXPECT_EQ(FormatTime(parts.time), "2016-04-30T11:18:25.796Z");
  EXPECT_EQ(std::tuple(parts.datacenter, parts.worker, parts.counter), std::tuple(1, 0, 7));
}

TEST(Layout, DecodesTwittersPublishedExample) {
  const SnowflakeParts parts = Must(Must(FindLayout("twitter")).Decode(1050118621198921728));
  EXPECT_EQ(FormatTime(parts.time), "2018-10-10T20:19:24.211Z");
  EXPECT_EQ(std::tuple(parts.datacenter, parts.worker, parts.counter), std::tuple(10, 27, 0));
}

TEST(Layout, TheLastTickFitsBelowTheMaximum) {
  for (const char* name : {"default", "twitter", "discord", "instagram", "js-safe"}) {
    const Layout layout = Must(FindLayout(name));
    const std::int64_t last =
        layout.Compose(layout.TickAt(layout.End()) - 1, layout.Datacenters() * layout.Workers() - 1,
                       layout.IdsPerTick() - 1);
    EXPECT_EQ(last, layout.name == "js-safe" ? kJsSafeMax - 1 : kInt64Max) << name;
  }
}

RC_GTEST_PROP(Layout, DecodesWhatItComposes, ()) {
  Layout layout = *FindLayout("default");
  layout.bits = {*rc::gen::inRange(1, 37), *rc::gen::inRange(0, 6), *rc::gen::inRange(0, 11),
                 *rc::gen::inRange(1, 13)};
  const auto tick = *rc::gen::inRange<std::int64_t>(0, layout.TickAt(layout.End()));
  const int datacenter = *rc::gen::inRange(0, layout.Datacenters());
  const int worker = *rc::gen::inRange(0, layout.Workers());
  const auto counter = *rc::gen::inRange<std::int64_t>(0, layout.IdsPerTick());
  const SnowflakeParts parts = *layout.Decode(layout.Compose(tick, layout.Slot(datacenter, worker), counter));
  RC_ASSERT(std::tuple(layout.TickAt(parts.time), parts.datacenter, parts.worker, parts.counter) ==
            std::tuple(tick, datacenter, worker, counter));
}

TEST(Settings, NamesWhatIsImpossible) {
  const std::vector<std::pair<SettingFlags, const char*>> cases{
      {{{"kind", "snowflake"}, {"bits", "41,5,10,12"}}, "68 bits"},
      {{{"kind", "snowflake"}, {"bits", "41,10,12"}}, "four numbers"},
      {{{"kind", "snowflake"}, {"bits", "41,0,10,0"}}, "SEQ"},
      {{{"kind", "snowflake"}, {"tick", "0ms"}}, "--tick"},
      {{{"kind", "snowflake"}, {"layout", "twiter"}}, "twitter"},
      {{{"kind", "snowflake"}, {"exclude_workers", "1024"}}, "0 to 1023"},
      {{{"kind", "snowflake"}, {"exclude_workers", "0-600,500-1023"}}, "no worker ID"},
      {{{"kind", "snowflake"}, {"start", "5"}}, "--start needs --kind range"},
      {{{"start", "10"}, {"max", "9"}}, "no ID lies"},
      {{{"step", "4"}, {"offset", "4"}}, "--offset"},
      {{{"max", "9223372036854775808"}}, "--max"},
      {{{"block_size", "0"}}, "--block-size"},
      {{{"start", "-1"}}, "--start"},
      {{{"colour", "red"}}, "not a setting"},
  };
  for (const auto& [flags, cause] : cases)
    EXPECT_TRUE(Fails(ParseSettings(flags), ErrorCode::kInvalid, cause));
}

TEST(Settings, TheDefaultBlockIsAFiftyThousandthOfASmallSequence) {
  const auto block = [](const char* max) {
    return Must(ParseSettings({{"max", max}})).counter()->block_size;
  };
  EXPECT_EQ(block("js-safe"), 1'000'000);
  EXPECT_EQ(block("int32"), 42'949);
  EXPECT_EQ(block("10"), 1);
}

RC_GTEST_PROP(Settings, CountsTheIdsOfARangeAtEitherEndOfTheIntegers, (bool at_top)) {
  const std::int64_t base = at_top ? kInt64Max - 59 : 0;
  CounterSettings counter{.start = base + *rc::gen::inRange(0, 60),
                          .max = base + *rc::gen::inRange(0, 60),
                          .step = *rc::gen::inRange(1, 9)};
  counter.offset = *rc::gen::inRange<std::int64_t>(0, counter.step);
  const std::int64_t bound = base + *rc::gen::inRange(-1, 60);
  std::vector<std::int64_t> ids;
  for (int i = 0; i < 60; ++i) {
    const std::int64_t id = base + i;
    if (id > bound && id >= counter.start && id <= counter.max && id % counter.step == counter.offset)
      ids.push_back(id);
  }
  RC_ASSERT(counter.CountAbove(bound) == std::ssize(ids));
  RC_ASSERT(counter.FirstAbove(bound).value_or(-1) == (ids.empty() ? -1 : ids[0]));
}

}  // namespace
}  // namespace idlease
