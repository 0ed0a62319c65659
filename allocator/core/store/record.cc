#include "allocator/core/store/record.h"

#include <algorithm>
#include <utility>

namespace idlease {

bool Cluster::HasMember(std::string_view id) const { return std::ranges::contains(members, id, &Member::id); }

void Cluster::Enrol(Member member) {
  std::erase_if(members, [&](const Member& known) { return known.id == member.id; });
  std::erase(retired, member.id);
  Remember(members, std::move(member), kMaxMembers);
}

const WorkerListing* Sequence::FindListing(int slot) const {
  const auto found = std::ranges::lower_bound(workers, slot, {}, &WorkerListing::slot);
  return found != workers.end() && found->slot == slot ? &*found : nullptr;
}

void Sequence::AddListing(const WorkerListing& listing) {
  if (FindListing(listing.slot) != nullptr) return;
  workers.insert(std::ranges::lower_bound(workers, listing.slot, {}, &WorkerListing::slot), listing);
}

void Sequence::AddSuspect(const Suspect& suspect) {
  const auto same = std::ranges::find_if(suspects, [&](const Suspect& known) {
    return std::tie(known.cause, known.epoch, known.slot, known.instance) ==
           std::tie(suspect.cause, suspect.epoch, suspect.slot, suspect.instance);
  });
  if (same == suspects.end()) return Remember(suspects, suspect, kMaxSuspects);
  same->first = std::min(same->first, suspect.first);
  same->last = std::max(same->last, suspect.last);
}

Progress Record::progress() const {
  Progress progress{epoch, revision, 0};
  if (const auto* whole = std::get_if<Cluster>(&body)) progress.bound = whole->heartbeat;
  if (const auto* sequence = std::get_if<Sequence>(&body)) progress.bound = sequence->leased_through;
  if (const auto* worker = std::get_if<Worker>(&body)) progress.bound = UnixMillis(worker->ceiling);
  return progress;
}

void Record::RaiseBound(std::int64_t bound) {
  if (bound <= progress().bound) return;
  if (auto* sequence = std::get_if<Sequence>(&body)) sequence->leased_through = bound;
  if (auto* worker = std::get_if<Worker>(&body)) worker->ceiling = FromUnixMillis(bound);
}

const Ledger& Record::ledger() const {
  return std::holds_alternative<Worker>(body) ? As<Worker>().ledger : As<Sequence>().ledger;
}

Ledger& Record::ledger() { return const_cast<Ledger&>(std::as_const(*this).ledger()); }

Key WorkerKey(std::string_view sequence, int slot) {
  return fmt::format("{}/{}/{}", Worker::kDirectory, sequence, slot);
}

Key PageKey(const Key& owner, std::int64_t page) {
  return fmt::format("{}/{}/{}", Page::kDirectory, owner, page);
}

std::string SequenceOf(std::string_view key) {
  key.remove_prefix(key.find('/') + 1);
  return std::string(key.substr(0, key.find('/')));
}

int SlotOf(std::string_view key) {
  return static_cast<int>(ToInteger(key.substr(key.rfind('/') + 1)).value_or(0));
}

}  // namespace idlease
