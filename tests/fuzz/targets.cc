// A libFuzzer target for each parser. Whatever one accepts must also survive being used and written back.
#include <cstdlib>
#include <map>

#include "agent/core/protocol/resp_session.h"
#include "agent/shell/http_session.h"
#include "allocator/core/store/record_format.h"
#include "allocator/shell/stores/zookeeper/ensemble.h"
#include "client/link.h"
#include "common/api/backup.h"
#include "common/api/envelope.h"
#include "common/api/json.h"
#include "common/base/names.h"
#include "common/ids/decoding.h"
#include "common/ids/setting_flags.h"
#include "common/ids/word_filter.h"
#include "common/io/address.h"
#include "common/io/options.h"
#include "tests/simulation/entropy.h"

namespace idlease {
namespace {

constexpr Now kNow{BootTime(1h), FromUnixMillis(1'800'000'000'000)};

void Converse(Session&& session, std::string_view input) {
  Buffer out;
  for (int turns = 0; turns < 4 && session.Run(input, out, kNow.boot, kNow) == Session::State::kYields;
       ++turns)
    out.Clear();
}

// It has a sequence of each kind to serve.
std::unique_ptr<Agent> MakeAgent(const ExchangeReply* reply = nullptr) {
  static const ExchangeReply kReply{
      .time = kNow.wall,
      .answers = {{.sequence = "c",
                   .terms = Terms{.settings = *ParseSettings({{"kind", "code"}, {"length", "2"}}),
                                  .code_key = "key"},
                   .block = BlockLease{0, 2000}},
                  {.sequence = "r",
                   .terms = Terms{*ParseSettings({{"max", "2000"}})},
                   .block = BlockLease{1, 2000}},
                  {.sequence = "s",
                   .terms = Terms{*ParseSettings({{"kind", "snowflake"}})},
                   .worker = WorkerLease{1, "t", kNow.wall, kNow.wall + 10s}}},
      .names = std::vector<std::string>{"c", "r", "s"}};
  auto agent = std::make_unique<Agent>(AgentConfig{.preload = {"c", "r", "s"}}, 1, sim::SeededEntropy());
  // It looks the sequences up, and then asks for leases.
  for (int exchange = 0; exchange < 2; ++exchange) {
    if (const auto sent = agent->Poll(kNow))
      agent->OnReply(sent->exchange.id->serial, reply != nullptr ? *reply : kReply, kNow);
  }
  return agent;
}

void FuzzCommands(std::string_view input) {
  Converse(RespSession(*MakeAgent(), {.user = 0, .password = "password"}), input);
}

void FuzzRequests(std::string_view input) { Converse(std::move(*MakeHttpSession(*MakeAgent(), {})), input); }

void FuzzReplies(std::string_view input) try {
  for (client::Batch batch = client::Batch::Parse(input); !batch.words.empty();) batch.TakeNumber();
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): refusing is right.
}

template <typename Message>
void RoundTrip(std::string_view input) {
  const Result<Message> message = FromJson<Message>(input);
  if (message) CHECK(ToJson(*FromJson<Message>(ToJson(*message))) == ToJson(*message));
}

void FuzzMessages(std::string_view input) {
  RoundTrip<Exchange>(input);
  RoundTrip<ChangeSequence>(input);
  if (const Result<ExchangeReply> reply = FromJson<ExchangeReply>(input))
    Converse(RespSession(*MakeAgent(&*reply), {}),
             "LPOP r 3\nINCRBY r 2\nID.RANGE r 9\nLPOP s 3\nLPOP c 3\n");
}

// The input is sealed here too, or no mutation would get past the checksum.
void FuzzArchives(std::string_view input) {
  std::ignore = DecodeRecord(kClusterKey, input);
  std::ignore = DecodeWitness(AddEnvelope(WitnessHeader::kFormat, kNewestFormat, input));
  std::string_view lines = input;
  std::ignore = Envelope::Parse(BackupHeader::kFormat, lines);
  std::ignore = FromJson<BackupHeader>(TakeLine(lines));
  const Result<RecordMap> records = DecodeLines(lines);
  if (!records) return;
  for (const auto& [key, record] : *records) CHECK(DecodeLines(EncodeLine(key, *record)));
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
  if (const Result<Url> url = ParseUrl(input)) std::ignore = url->address.IsLoopback();
  std::ignore = Ensemble::Parse(input);
  std::ignore = ParseTarget(input);
  std::ignore = CheckLabel(input);
  std::ignore = TakenFilter::FromBytes(std::string(input));
  for (const BuiltInKind& kind : BuiltInKinds()) std::ignore = DecodeId(kind, input);
  if (const Result<std::string> list = ParseBlocklist(input))
    CHECK(list->empty() || WordFilter(*list).Blocks(input));
}

void FuzzConfigs(std::string_view input) {
  Options options;
  if (options.AddConfig({{"name", "NAME"}, {"allocator", "URL", "", "", true}, {"if-needed"}}, input, "file"))
    std::ignore = options.All("allocator");
}

const std::map<std::string_view, void (*)(std::string_view)> kTargets{
    {"commands", FuzzCommands}, {"replies", FuzzReplies},   {"messages", FuzzMessages},
    {"archives", FuzzArchives}, {"settings", FuzzSettings}, {"values", FuzzValues},
    {"configs", FuzzConfigs},   {"requests", FuzzRequests},
};

}  // namespace
}  // namespace idlease

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const char* const kName = std::getenv("IDLEASE_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe)
  CHECK(kName != nullptr && idlease::kTargets.contains(kName));
  idlease::kTargets.at(kName)({data, size});
  return 0;
}
