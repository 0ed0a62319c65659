#pragma once

#include <map>
#include <string>
#include <vector>

#include "allocator/core/catalog.h"
#include "allocator/core/clones.h"

namespace idlease {

// What the allocators have heard from agents. Each keeps its own in memory and publishes it now and then, so
// that any of them can show the whole fleet.
class Fleet {
 public:
  struct Survey {
    AgentList list;
    std::vector<Problem> problems;  // Those of the other allocators.
  };

  Fleet(Context& context, const Catalog& catalog, Clones& clones)
      : context_(context), catalog_(catalog), clones_(clones) {}

  // Fails if kMaxAgents others are live.
  Result<void> Hear(const Exchange& exchange, const TokenInfo& token);
  // A grant is in its agent's hands before the next report says so.
  void NoteGrants(const Exchange& exchange, const ExchangeReply& reply);

  std::size_t CountLive() const;
  // What this allocator's live agents hold, by sequence.
  std::map<std::string, std::int64_t, std::less<>> SumHeld() const;
  // What they have served since the last call.
  std::int64_t TakeServed(const std::string& sequence) { return std::exchange(served_[sequence], 0); }

  // Writes this allocator's notes, if they have news or are getting old.
  Task<> Publish(std::vector<Problem> problems);
  // Gives this allocator's own view if the store does not answer.
  Task<Survey> TakeSurvey();

 private:
  struct Heard {
    AgentInfo info;
    BootTime at;
    std::vector<std::pair<std::string, std::int64_t>> held;  // A sequence may come more than once.

    bool IsLive(BootTime now) const { return info.state == Presence::kLive && now - at < kStaleAfter; }
  };

  Task<std::vector<RecordPtr>> ReadNotes();
  Task<> Recall();
  std::int64_t ConfirmedChanges() const;
  FleetNote OwnView() const;
  void Forget(Duration silent_for);
  void NoteHeld(Heard& heard, const std::string& sequence, std::int64_t count);

  Context& context_;
  const Catalog& catalog_;
  Clones& clones_;
  std::map<std::string, Heard> agents_;  // By instance.
  std::size_t held_entries_ = 0;         // Of them all.
  std::map<std::string, std::int64_t> served_;
  bool recalled_ = false;
  bool has_news_ = true;
  FleetNote published_;  // Without its agents.
  BootTime next_publish_;
  BootTime next_eviction_;
};

}  // namespace idlease
