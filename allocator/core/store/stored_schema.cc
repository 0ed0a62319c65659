#include "allocator/core/store/stored_schema.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "common/ids/setting_flags.h"

namespace idlease {
namespace {

template <typename Struct, typename T>
struct Field {
  std::string_view name;
  T Struct::* member;
};

template <typename Struct>
constexpr auto kFields = nullptr;

template <typename Enum>
using Spelling = std::pair<Enum, std::string_view>;

template <typename Enum>
constexpr auto kSpellings = nullptr;

// Every record

template <>
constexpr auto kFields<Record> = std::tuple(
    Field{"cluster", &Record::cluster}, Field{"epoch", &Record::epoch}, Field{"revision", &Record::revision},
    Field{"freeze", &Record::freeze}, Field{"body", &Record::body});

template <>
constexpr auto kFields<Freeze> = std::tuple(Field{"epoch", &Freeze::epoch}, Field{"at", &Freeze::at},
                                            Field{"reason", &Freeze::reason}, Field{"final", &Freeze::final});

// The cluster's record

template <>
constexpr auto kFields<Cluster> =
    std::tuple(Field{"receipt_key", &Cluster::receipt_key}, Field{"tokens", &Cluster::tokens},
               Field{"beat", &Cluster::heartbeat}, Field{"members", &Cluster::members},
               Field{"changes", &Cluster::changes}, Field{"recent_changes", &Cluster::recent_changes},
               Field{"workers_from", &Cluster::workers_from}, Field{"events", &Cluster::events},
               Field{"founded_at", &Cluster::founded_at}, Field{"new_secrets", &Cluster::new_secrets},
               Field{"copy_of", &Cluster::copy_of}, Field{"retired", &Cluster::retired},
               Field{"clones", &Cluster::clones}, Field{"restore", &Cluster::restore});

template <>
constexpr auto kFields<Token> =
    std::tuple(Field{"name", &Token::name}, Field{"role", &Token::role},
               Field{"sequences", &Token::sequences}, Field{"sha256", &Token::sha256});

template <>
constexpr auto kFields<Member> = std::tuple(Field{"id", &Member::id}, Field{"address", &Member::address});

template <>
constexpr auto kFields<Event> =
    std::tuple(Field{"at", &Event::at}, Field{"by", &Event::by}, Field{"sequence", &Event::sequence},
               Field{"action", &Event::action}, Field{"detail", &Event::detail});

template <>
constexpr auto kFields<RestoreRun> = std::tuple(
    Field{"id", &RestoreRun::id}, Field{"source", &RestoreRun::source}, Field{"ended", &RestoreRun::ended});

// Sequences and worker IDs

template <>
constexpr auto kFields<Sequence> = std::tuple(
    Field{"terms", &Sequence::terms}, Field{"created_with", &Sequence::created_with},
    Field{"created_at", &Sequence::created_at}, Field{"block_size_chosen", &Sequence::block_size_chosen},
    Field{"leased_through", &Sequence::leased_through}, Field{"ledger", &Sequence::ledger},
    Field{"workers", &Sequence::workers}, Field{"events", &Sequence::events},
    Field{"workers_from", &Sequence::workers_from}, Field{"offers", &Sequence::offers},
    Field{"suspects", &Sequence::suspects}, Field{"namesake", &Sequence::namesake});

template <>
constexpr auto kFields<Terms> = std::tuple(
    Field{"settings", &Terms::settings}, Field{"state", &Terms::state}, Field{"floor", &Terms::floor},
    Field{"version", &Terms::version}, Field{"code_key", &Terms::code_key}, Field{"format", &Terms::format},
    Field{"namesake", &Terms::namesake});

template <>
constexpr auto kFields<TermsVersion> =
    std::tuple(Field{"epoch", &TermsVersion::epoch}, Field{"changes", &TermsVersion::changes});

template <>
constexpr auto kFields<WorkerListing> =
    std::tuple(Field{"slot", &WorkerListing::slot}, Field{"birth", &WorkerListing::incarnation});

template <>
constexpr auto kFields<RetryableLease> =
    std::tuple(Field{"request", &RetryableLease::request}, Field{"first", &RetryableLease::first},
               Field{"last", &RetryableLease::last}, Field{"kept_until", &RetryableLease::kept_until});

template <>
constexpr auto kFields<Suspect> = std::tuple(
    Field{"cause", &Suspect::cause}, Field{"found_at", &Suspect::found_at}, Field{"epoch", &Suspect::epoch},
    Field{"slot", &Suspect::slot}, Field{"first", &Suspect::first}, Field{"last", &Suspect::last},
    Field{"instance", &Suspect::instance});

template <>
constexpr auto kFields<Namesake> =
    std::tuple(Field{"agent", &Namesake::agent}, Field{"snowflake", &Namesake::snowflake},
               Field{"bound", &Namesake::bound});

template <>
constexpr auto kFields<Worker> =
    std::tuple(Field{"birth", &Worker::incarnation}, Field{"ceiling", &Worker::ceiling},
               Field{"token", &Worker::fencing_token}, Field{"holder", &Worker::holder},
               Field{"ledger", &Worker::ledger}, Field{"request", &Worker::request});

template <>
constexpr auto kFields<NameTag> = std::tuple<>();

// The ledger

template <>
constexpr auto kFields<Ledger> =
    std::tuple(Field{"page_size", &Ledger::page_size}, Field{"first_page", &Ledger::first_page},
               Field{"next_page", &Ledger::next_page}, Field{"recent", &Ledger::recent});

template <>
constexpr auto kFields<LedgerEntry> =
    std::tuple(Field{"agent", &LedgerEntry::agent}, Field{"host", &LedgerEntry::host},
               Field{"instance", &LedgerEntry::instance}, Field{"granted_at", &LedgerEntry::granted_at},
               Field{"first", &LedgerEntry::first}, Field{"last", &LedgerEntry::last});

template <>
constexpr auto kFields<Page> = std::tuple(Field{"entries", &Page::entries});

// The history of use

template <>
constexpr auto kFields<Usage> =
    std::tuple(Field{"samples", &Usage::samples}, Field{"accounts", &Usage::accounts});

template <>
constexpr auto kFields<UsageSample> =
    std::tuple(Field{"at", &UsageSample::at}, Field{"version", &UsageSample::version},
               Field{"leased", &UsageSample::leased}, Field{"remaining", &UsageSample::remaining},
               Field{"held", &UsageSample::held}, Field{"served", &UsageSample::served},
               Field{"floor", &UsageSample::floor});

template <>
constexpr auto kFields<Account> =
    std::tuple(Field{"at", &Account::at}, Field{"held", &Account::held}, Field{"served", &Account::served});

// What an allocator has heard

template <>
constexpr auto kFields<FleetNote> =
    std::tuple(Field{"allocator", &FleetNote::allocator}, Field{"agents", &FleetNote::agents},
               Field{"problems", &FleetNote::problems});

template <>
constexpr auto kFields<AllocatorInfo> =
    std::tuple(Field{"id", &AllocatorInfo::id}, Field{"address", &AllocatorInfo::address},
               Field{"version", &AllocatorInfo::version}, Field{"state", &AllocatorInfo::state},
               Field{"last_seen", &AllocatorInfo::last_seen}, Field{"changes", &AllocatorInfo::changes});

template <>
constexpr auto kFields<AgentInfo> = std::tuple(
    Field{"name", &AgentInfo::name}, Field{"host", &AgentInfo::host}, Field{"instance", &AgentInfo::instance},
    Field{"version", &AgentInfo::version}, Field{"datacenter", &AgentInfo::datacenter},
    Field{"replaces", &AgentInfo::replaces}, Field{"state", &AgentInfo::state},
    Field{"last_seen", &AgentInfo::last_seen}, Field{"changes", &AgentInfo::changes},
    Field{"held", &AgentInfo::held}, Field{"served", &AgentInfo::served},
    Field{"clock_alarm", &AgentInfo::clock_alarm}, Field{"filter_alarm", &AgentInfo::filter_alarm},
    Field{"cluster_alarm", &AgentInfo::cluster_alarm}, Field{"last_message", &AgentInfo::last_message},
    Field{"report_serial", &AgentInfo::report_serial}, Field{"outlook", &AgentInfo::outlook});

template <>
constexpr auto kFields<MessageId> =
    std::tuple(Field{"serial", &MessageId::serial}, Field{"nonce", &MessageId::nonce});

template <>
constexpr auto kFields<Outlook> =
    std::tuple(Field{"first_dry", &Outlook::first_dry}, Field{"shortages", &Outlook::shortages},
               Field{"clock_lead", &Outlook::clock_lead}, Field{"cut_off", &Outlook::cut_off});

template <>
constexpr auto kFields<Runway> =
    std::tuple(Field{"sequence", &Runway::sequence}, Field{"lasts", &Runway::lasts});

template <>
constexpr auto kFields<Shortage> = std::tuple(
    Field{"sequence", &Shortage::sequence}, Field{"cause", &Shortage::cause},
    Field{"lasts", &Shortage::lasts}, Field{"refused", &Shortage::refused}, Field{"over", &Shortage::over});

template <>
constexpr auto kFields<CutOff> = std::tuple(Field{"length", &CutOff::length}, Field{"cause", &CutOff::cause});

template <>
constexpr auto kFields<Problem> = std::tuple(
    Field{"code", &Problem::code}, Field{"subject", &Problem::subject}, Field{"message", &Problem::message},
    Field{"happened", &Problem::happened}, Field{"effect", &Problem::effect},
    Field{"remedy", &Problem::remedy}, Field{"warning", &Problem::warning});

// The witness

template <>
constexpr auto kFields<WitnessHeader> =
    std::tuple(Field{"allocator", &WitnessHeader::allocator}, Field{"beat", &WitnessHeader::heartbeat},
               Field{"claims", &WitnessHeader::claims}, Field{"copied_from", &WitnessHeader::copied_from},
               Field{"marker", &WitnessHeader::marker});

template <>
constexpr auto kFields<CopyOrigin> =
    std::tuple(Field{"allocator", &CopyOrigin::allocator}, Field{"put_back", &CopyOrigin::put_back});

template <>
constexpr auto kFields<Progress> =
    std::tuple(Field{"epoch", &Progress::epoch}, Field{"revision", &Progress::revision},
               Field{"bound", &Progress::bound});

// Enums

template <>
constexpr auto kSpellings<Role> = std::to_array<Spelling<Role>>(
    {{Role::kAdmin, "admin"}, {Role::kAgent, "agent"}, {Role::kViewer, "viewer"}});

template <>
constexpr auto kSpellings<SequenceState> =
    std::to_array<Spelling<SequenceState>>({{SequenceState::kActive, "active"},
                                            {SequenceState::kPaused, "paused"},
                                            {SequenceState::kRetired, "retired"}});

template <>
constexpr auto kSpellings<SuspectCause> =
    std::to_array<Spelling<SuspectCause>>({{SuspectCause::kRollback, "rollback"},
                                           {SuspectCause::kClone, "clone"},
                                           {SuspectCause::kOtherCluster, "other_cluster"}});

template <>
constexpr auto kSpellings<Presence> = std::to_array<Spelling<Presence>>(
    {{Presence::kLive, "live"}, {Presence::kStale, "stale"}, {Presence::kGone, "gone"}});

// Settings are stored as the text of these flags, with every default spelled out.
constexpr auto kStoredSettings = std::to_array<std::string_view>(
    {"kind", "reserve", "max_rate", "encoding", "start", "max", "block_size", "step", "offset", "layout",
     "epoch", "bits", "tick", "exclude_workers", "length", "alphabet", "algorithm", "blocklist", "taken"});

struct StoredSchema {
  template <typename Struct>
  static constexpr std::size_t kFieldCount = std::tuple_size_v<decltype(kFields<Struct>)>;

  template <typename Struct>
  static void ForEachField(const auto& visit) {
    std::apply([&](const auto&... fields) { (visit(fields.name, fields.member), ...); }, kFields<Struct>);
  }
};

}  // namespace

namespace json {

template <typename Struct>
  requires(!std::is_null_pointer_v<decltype(kFields<Struct>)>)
struct Codec<Struct, StoredSchema> : StructCodec<Struct, StoredSchema> {};

template <typename Enum>
  requires std::is_enum_v<Enum>
struct Codec<Enum, StoredSchema> {
  static_assert(kSpellings<Enum>.size() ==
                    boost::mp11::mp_size<boost::describe::describe_enumerators<Enum>>(),
                "each value needs a stored spelling");

  static Value Write(Enum from) {
    return boost::json::string(std::ranges::find(kSpellings<Enum>, from, &Spelling<Enum>::first)->second);
  }
  static Result<void> Read(const Value& from, Enum& to) {
    std::string text;
    TRY(json::Read(from, text));
    const auto* known = std::ranges::find(kSpellings<Enum>, text, &Spelling<Enum>::second);
    if (known == kSpellings<Enum>.end()) return Expected("a value that this release knows", from);
    to = known->first;
    return {};
  }
};

template <>
struct Codec<Settings, StoredSchema> : Codec<Settings> {
  static Value Write(const Settings& from) {
    const SettingFlags flags = ShowSettings(from);
    for (const auto& [name, text] : flags) CHECK(std::ranges::count(kStoredSettings, name) == 1);
    return json::Write(flags);
  }
};

// An object with one field, named after the body's directory.
template <>
struct Codec<Record::Body, StoredSchema> {
  static Value Write(const Record::Body& from) {
    boost::json::object object;
    std::visit([&](const auto& body) { object[body.kDirectory] = json::Write<StoredSchema>(body); }, from);
    return object;
  }
  static Result<void> Read(const Value& from, Record::Body& to) {
    if (!from.is_object()) return Expected("an object", from);
    Result<void> result = Fail(ErrorCode::kInvalid, "the kind of record is unknown");
    boost::mp11::mp_for_each<Record::Body>([&]<typename Body>(const Body&) {
      const Value* body = from.get_object().if_contains(Body::kDirectory);
      if (body != nullptr) result = json::Read<StoredSchema>(*body, to.emplace<Body>());
    });
    return result;
  }
};

}  // namespace json

json::Value ToStoredJson(const Record& record) { return json::Write<StoredSchema>(record); }
json::Value ToStoredJson(const WitnessHeader& header) { return json::Write<StoredSchema>(header); }

Result<void> FromStoredJson(const json::Value& from, Record& to) {
  return json::Read<StoredSchema>(from, to);
}
Result<void> FromStoredJson(const json::Value& from, WitnessHeader& to) {
  return json::Read<StoredSchema>(from, to);
}

}  // namespace idlease
