// A libFuzzer target for each parser. Whatever one accepts must also survive being used and written back.
#include <cstdlib>
#include <map>

#include "agent/core/resp_session.h"
#include "allocator/core/record_format.h"
#include "allocator/shell/ensemble.h"
#include "common/core/json.h"
#include "common/shell/address.h"
#include "common/shell/options.h"

namespace idlease {
namespace {

constexpr Now kNow{BootTime(1h), FromUnixMillis(1'800'000'000'000)};

// Has `agent` look up the sequences "r" and "s", and answers each of its next two exchanges with `reply`.
void Feed(Agent& agent, const ExchangeReply& reply) {
  for (int exchange = 0; exchange < 2; ++exchange) {
    if (agent.Poll(kNow)) agent.OnReply(reply, kNow);
  }
}

void Converse(Agent& agent, std::string_view input) {
  RespSession session(agent, 1, "fuzz");
  resp::Writer out;
  for (int turns = 0;
       turns < 4 && session.Run(input, out, kNow.boot, kNow.boot) == RespSession::State::kYields; ++turns)
    out.Clear();
}

void FuzzCommands(std::string_view input) {
  static const ExchangeReply kReply{.time = kNow.wall,
                                    .answers = {{.sequence = "r",
                                                 .terms = Terms{*ParseSettings({{"max", "2000"}})},
                                                 .block = BlockGrant{1, 2000}},
                                                {.sequence = "s",
                                                 .terms = Terms{*ParseSettings({{"kind", "snowflake"}})},
                                                 .worker = WorkerGrant{1, "t", kNow.wall, kNow.wall + 10s}}},
                                    .names = std::vector<std::string>{"r", "s"}};
  Agent agent({.preload = {"r", "s"}}, 1);
  Feed(agent, kReply);
  Converse(agent, input);
}

void FuzzReplies(std::string_view input) {
  resp::Reply reply;
  for (Result<std::size_t> length = 0U; (length = resp::ReadReply(input, reply)) && *length > 0;) {
    CHECK(*length <= input.size());
    input.remove_prefix(*length);
  }
}

template <typename Message>
void RoundTrip(std::string_view input) {
  const Result<Message> message = FromJson<Message>(input);
  if (message) CHECK(ToJson(*FromJson<Message>(ToJson(*message))) == ToJson(*message));
}

void FuzzMessages(std::string_view input) {
  RoundTrip<Exchange>(input);
  RoundTrip<ChangeSequence>(input);
  if (const Result<ExchangeReply> reply = FromJson<ExchangeReply>(input)) {
    Agent agent({.preload = {"r", "s"}}, 1);
    Feed(agent, *reply);
    Converse(agent, "LPOP r 3\nINCRBY r 2\nID.RANGE r 9\nLPOP s 3\n");
  }
}

// The input is sealed here too, or no mutation would get past the checksum.
void FuzzArchives(std::string_view input) {
  std::ignore = DecodeRecord(kClusterKey, input);
  std::ignore = DecodeArchive<WitnessHeader>(Seal(WitnessHeader::kFormat, input));
  const Result<Backup> backup = DecodeArchive<BackupHeader>(Seal(BackupHeader::kFormat, input));
  if (backup) CHECK(DecodeArchive<BackupHeader>(EncodeArchive(*backup)));
}

// Lines of NAME=TEXT.
void FuzzSettings(std::string_view input) {
  SettingFlags flags;
  for (const std::string_view line : Split(input, '\n'))
    flags.emplace(Split(line, '=').front(), Split(line, '=').back());
  const Result<Settings> settings = ParseSettings(flags);
  if (!settings) return;
  CHECK(*ParseSettings(ShowSettings(*settings)) == *settings);
  if (const SnowflakeSettings* snowflake = settings->snowflake()) {
    CHECK(snowflake->layout.End() <= kEndOfTime);
    std::ignore = snowflake->layout.Decode(snowflake->layout.Max());
  }
}

void FuzzValues(std::string_view input) {
  if (const Result<WallTime> time = ParseTime(input)) CHECK(*ParseTime(FormatTime(*time)) == *time);
  if (const Result<Duration> duration = ParseDuration(input))
    CHECK(*ParseDuration(FormatDuration(*duration)) == *duration);
  if (const Result<Address> address = ParseUrl(input)) std::ignore = RequireLoopback(*address);
  std::ignore = Ensemble::Parse(input);
  std::ignore = ParseTarget(input);
  std::ignore = CheckLabel(input);
}

void FuzzConfigs(std::string_view input) {
  Options options;
  if (options.AddConfig({{"name", "NAME"}, {"allocator", "URL", "", "", true}, {"if-needed"}}, input, "file"))
    std::ignore = options.All("allocator");
}

const std::map<std::string_view, void (*)(std::string_view)> kTargets{
    {"commands", FuzzCommands}, {"replies", FuzzReplies},   {"messages", FuzzMessages},
    {"archives", FuzzArchives}, {"settings", FuzzSettings}, {"values", FuzzValues},
    {"configs", FuzzConfigs},
};

}  // namespace
}  // namespace idlease

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const char* const kName = std::getenv("IDLEASE_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe)
  CHECK(kName != nullptr && idlease::kTargets.contains(kName));
  idlease::kTargets.at(kName)({data, size});
  return 0;
}
