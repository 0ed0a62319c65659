#include "allocator/core/record_format.h"

#include <algorithm>

#include "common/core/crypto.h"
#include "common/core/json.h"
#include "common/core/names.h"

namespace idlease {

// An object with one field, named after the body's directory.
template <>
struct json::Codec<Record::Body> {
  static Value Write(const Record::Body& from) {
    boost::json::object object;
    std::visit([&](const auto& body) { object[body.kDirectory] = json::Write(body); }, from);
    return object;
  }
  static Result<void> Read(const Value& from, Record::Body& to) {
    if (!from.is_object()) return Expected("an object", from);
    Result<void> result = Fail(Code::kInvalid, "the kind of record is unknown");
    boost::mp11::mp_for_each<Record::Body>([&]<typename Body>(const Body&) {
      const Value* body = from.get_object().if_contains(Body::kDirectory);
      if (body != nullptr) result = json::Read(*body, to.emplace<Body>());
    });
    return result;
  }
};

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
bool IsSound(const Cluster& cluster) { return AreCounts({cluster.beat, cluster.changes}); }
bool IsSound(const Sequence& sequence) {
  const auto fits = [&](const Suspect& suspect) {
    return sequence.terms.settings.snowflake() == nullptr ||
           AreCounts({suspect.slot.value_or(0), suspect.first, suspect.last});
  };
  return std::ranges::all_of(sequence.suspects, fits) && sequence.leased_through >= -1 &&
         sequence.terms.IsSound() && IsSound(sequence.ledger) &&
         (sequence.terms.settings.snowflake() != nullptr || sequence.workers.empty()) &&
         std::ranges::is_sorted(sequence.workers, {}, &Listing::slot);
}
bool IsSound(const Worker& worker) { return IsSound(worker.ledger) && (worker.holder || !worker.token); }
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
  const auto is_name = [](std::string_view part) { return static_cast<bool>(CheckSequenceName(part)); };
  const auto fits = [&]<typename Body>(const Body& body) { return Holds<Body>(key) && IsSound(body); };
  return std::ranges::all_of(Split(key, '/'), is_name) && AreCounts({record.epoch, record.revision}) &&
         std::visit(fits, record.body);
}

// The lowest that can hold the record.
int VersionOf(const Record& record) {
  const auto* sequence = std::get_if<Sequence>(&record.body);
  if (sequence == nullptr) return kFirstFormat;
  return std::max(sequence->terms.format.value_or(kFirstFormat),
                  sequence->suspects.empty() && !sequence->namesake ? kFirstFormat : 2);
}

std::string WriteLine(const Key& key, const Record& record) {
  json::Value line = json::Write(record);
  line.get_object()["key"] = key;
  return json::Serialize(line) + '\n';
}

Result<std::pair<Key, RecordPtr>> ReadLine(std::string_view text) {
  json::Value line = TRY(json::Parse(text));
  Record record;
  Key key;
  TRY(json::Read(line, record));
  TRY(Within("key", json::Read(line.get_object()["key"], key)));
  if (!IsSound(key, record)) return Fail(Code::kInvalid, "the record {} makes no sense", Quote(key));
  return std::pair(key, Share(std::move(record)));
}

template <typename T>
Result<T> AsDamage(Result<T> result) {
  if (result) return result;
  return Fail(Code::kDamaged, "it is damaged: {}", result.error().message);
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

Result<std::string_view> Unseal(std::string_view format, std::string_view bytes) {
  const std::vector<std::string_view> words = Split(TakeLine(bytes).substr(0, kKiB), ' ');
  const auto version = words.size() >= 3 ? ToInteger(words[2]) : std::nullopt;
  if (!version || words[0] != "idlease" || words[1] != format) {
    return Fail(Code::kDamaged, "it is damaged, or is not an idlease {}", format);
  }
  if (*version > kNewestFormat) {
    return Fail(Code::kRefused, "it has format version {}, and this release reads up to {}; upgrade idlease",
                *version, kNewestFormat);
  }
  if (*version < 1 || words.size() != 4 || words[3] != Sha256(bytes)) {
    return Fail(Code::kDamaged, "it is damaged: its checksum is wrong, so it was cut short or changed");
  }
  return bytes;
}

}  // namespace

std::string Seal(std::string_view format, int version, std::string_view contents) {
  return fmt::format("idlease {} {} {}\n{}", format, version, Sha256(contents), contents);
}

Result<std::string> EncodeRecord(const Key& key, const Record& record) {
  std::string bytes = Seal(kRecordFormat, VersionOf(record), WriteLine(key, record));
  if (bytes.size() <= kMaxRecordBytes) return bytes;
  return Fail(Code::kTooLarge, "{} would have {} bytes, and the limit is {}", key, bytes.size(),
              kMaxRecordBytes);
}

Result<RecordPtr> DecodeRecord(const Key& key, std::string_view bytes) {
  const std::string_view line = TRY(Unseal(kRecordFormat, bytes));
  const auto [written_key, record] = TRY(AsDamage(ReadLine(line)));
  if (written_key != key) return Fail(Code::kDamaged, "it is damaged: it is a copy of {}", written_key);
  return record;
}

template <typename Header>
std::string EncodeArchive(const Archive<Header>& archive) {
  std::string contents = ToJson(archive.header) + '\n';
  int version = kFirstFormat;
  for (const auto& [key, record] : archive.records) {
    contents += WriteLine(key, *record);
    version = std::max(version, VersionOf(*record));
  }
  return Seal(Header::kFormat, version, contents);
}

template <typename Header>
Result<Archive<Header>> DecodeArchive(std::string_view bytes) {
  std::string_view contents = TRY(Unseal(Header::kFormat, bytes));
  Archive<Header> archive;
  archive.header = TRY(AsDamage(FromJson<Header>(TakeLine(contents))));
  while (!contents.empty()) archive.records.insert(TRY(AsDamage(ReadLine(TakeLine(contents)))));
  return archive;
}

template std::string EncodeArchive(const Backup&);
template std::string EncodeArchive(const Testimony&);
template Result<Backup> DecodeArchive(std::string_view);
template Result<Testimony> DecodeArchive(std::string_view);

}  // namespace idlease
