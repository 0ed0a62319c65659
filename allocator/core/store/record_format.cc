#include "allocator/core/store/record_format.h"

#include <algorithm>

#include "allocator/core/store/stored_schema.h"
#include "common/api/envelope.h"
#include "common/base/crypto.h"
#include "common/base/names.h"

namespace idlease {

namespace {

constexpr std::string_view kRecordFormat = "record";
// Far above any real count, and far below an overflow.
constexpr std::int64_t kMaxCount = kInt64Max / 2;

bool AreCounts(std::initializer_list<std::int64_t> numbers) {
  return std::ranges::all_of(numbers, [](std::int64_t number) { return number >= 0 && number <= kMaxCount; });
}

bool IsSound(const Ledger& ledger) {
  return ledger.page_size > 0 && AreCounts({ledger.first_page, ledger.next_page}) &&
         ledger.first_page <= ledger.next_page;
}

// The rules lean on these invariants, and a checksum does not show that a backup's author kept them.
bool IsSound(const Cluster& cluster) { return AreCounts({cluster.heartbeat, cluster.changes}); }
bool IsSound(const Sequence& sequence) {
  const auto fits = [&](const Suspect& suspect) {
    return sequence.terms.settings.snowflake() == nullptr ||
           AreCounts({suspect.slot.value_or(0), suspect.first, suspect.last});
  };
  return std::ranges::all_of(sequence.suspects, fits) && sequence.leased_through >= -1 &&
         sequence.terms.IsSound() && IsSound(sequence.ledger) &&
         (sequence.terms.settings.snowflake() != nullptr || sequence.workers.empty()) &&
         std::ranges::is_sorted(sequence.workers, {}, &WorkerListing::slot);
}
bool IsSound(const Worker& worker) {
  return IsSound(worker.ledger) && (worker.holder || !worker.fencing_token);
}
bool IsSound(const Page& page) { return !page.entries.empty(); }
bool IsSound(const Usage& usage) {
  const auto has_counts = [](const UsageSample& s) {
    return std::min({s.leased, s.remaining, s.held, s.served}) >= 0;
  };
  return std::ranges::all_of(usage.samples, has_counts) &&
         std::ranges::adjacent_find(usage.samples, std::greater_equal(), &UsageSample::at) ==
             usage.samples.end();
}
bool IsSound(const NameTag&) { return true; }
bool IsSound(const FleetNote&) { return true; }

bool IsSound(const Key& key, const Record& record) {
  const auto fits = [&]<typename Body>(const Body& body) { return IsKeyOf<Body>(key) && IsSound(body); };
  return IsKey(key) && AreCounts({record.epoch, record.revision}) && std::visit(fits, record.body);
}

Result<std::pair<Key, RecordPtr>> ReadLine(std::string_view text) {
  json::Value line = TRY(json::Parse(text));
  Record record;
  Key key;
  TRY(FromStoredJson(line, record));
  TRY(Within("key", json::Read(line.get_object()["key"], key)));
  if (!IsSound(key, record)) return Fail(ErrorCode::kInvalid, "the record {} makes no sense", Quote(key));
  return std::pair(key, Share(std::move(record)));
}

template <typename T>
Result<T> AsDamage(Result<T> result) {
  if (result) return result;
  return Fail(ErrorCode::kDamaged, "it is damaged: {}", result.error().message);
}

Result<std::string_view> OpenEnvelope(std::string_view format, std::string_view bytes) {
  const Envelope envelope = TRY(Envelope::Parse(format, TakeLine(bytes)));
  TRY(envelope.Check(Sha256(bytes)));
  return bytes;
}

}  // namespace

std::string AddEnvelope(std::string_view format, int version, std::string_view contents) {
  return Envelope{version, Sha256(contents)}.Line(format).append(contents);
}

Result<std::string> EncodeRecord(const Key& key, const Record& record) {
  std::string bytes = AddEnvelope(kRecordFormat, VersionOf(record), EncodeLine(key, record));
  if (bytes.size() <= kMaxRecordBytes) return bytes;
  return Fail(ErrorCode::kTooLarge, "{} would have {} bytes, and the limit is {}", key, bytes.size(),
              kMaxRecordBytes);
}

Result<RecordPtr> DecodeRecord(const Key& key, std::string_view bytes) {
  const std::string_view line = TRY(OpenEnvelope(kRecordFormat, bytes));
  const auto [written_key, record] = TRY(AsDamage(ReadLine(line)));
  if (written_key != key) return Fail(ErrorCode::kDamaged, "it is damaged: it is a copy of {}", written_key);
  return record;
}

int VersionOf(const Record& record) {
  const auto* sequence = std::get_if<Sequence>(&record.body);
  if (sequence == nullptr) return kFirstFormat;
  return std::max(sequence->terms.format.value_or(kFirstFormat),
                  sequence->suspects.empty() && !sequence->namesake ? kFirstFormat : 2);
}

std::string EncodeLine(const Key& key, const Record& record) {
  json::Value line = ToStoredJson(record);
  line.get_object()["key"] = key;
  return json::Serialize(line) + '\n';
}

Result<RecordMap> DecodeLines(std::string_view lines) {
  RecordMap records;
  while (!lines.empty()) records.insert(TRY(AsDamage(ReadLine(TakeLine(lines)))));
  return records;
}

std::string EncodeWitness(const WitnessState& state) {
  std::string contents = json::Serialize(ToStoredJson(state.header)) + '\n';
  int version = kFirstFormat;
  for (const auto& [key, record] : state.records) {
    contents += EncodeLine(key, *record);
    version = std::max(version, VersionOf(*record));
  }
  return AddEnvelope(WitnessHeader::kFormat, version, contents);
}

Result<WitnessState> DecodeWitness(std::string_view bytes) {
  std::string_view contents = TRY(OpenEnvelope(WitnessHeader::kFormat, bytes));
  WitnessState state;
  const json::Value header = TRY(AsDamage(json::Parse(TakeLine(contents))));
  TRY(AsDamage(FromStoredJson(header, state.header)));
  state.records = TRY(DecodeLines(contents));
  return state;
}

bool IsKey(std::string_view key) {
  const auto is_name = [](std::string_view part) { return static_cast<bool>(CheckSequenceName(part)); };
  return std::ranges::all_of(Split(key, '/'), is_name);
}

}  // namespace idlease
