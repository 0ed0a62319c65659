#pragma once

#include <map>
#include <string>
#include <vector>

#include "allocator/core/context.h"
#include "allocator/core/rollback/clones.h"

namespace idlease {

// What the allocators have heard from agents. Each keeps its own in memory and publishes it now and then, so
// that any of them can show the whole fleet.
class Fleet {
 public:
  struct View {
    AgentList list;
    std::vector<Problem> problems;  // Those of the other allocators.
  };

  Fleet(Context& context, Clones& clones) : context_(context), clones_(clones) {}

  // While kMaxAgents others are live, a new agent is not listed. It is served all the same.
  void Hear(const Exchange& exchange, const TokenInfo& token);

  std::size_t CountLive() const;
  // Whether an agent has lately gone unlisted.
  bool IsOverfull() const;

  // Writes this allocator's notes, if they have news or are getting old.
  Task<> Publish(std::vector<Problem> problems);
  // Gives this allocator's own view if the store does not answer.
  Task<View> ReadView();

 private:
  struct Heard {
    AgentInfo info;
    BootTime at;
    std::optional<BootTime> served_at;  // When it was last heard while this allocator was leasing.

    bool IsLive(BootTime now) const { return info.state == Presence::kLive && now - at < kStaleAfter; }
  };

  // The agent that has obeyed the fewest changes, of those that were lately not listed.
  struct Unlisted {
    std::int64_t changes = 0;
    BootTime at;
  };

  void NoteTroubles(Heard& heard, const Report& report, const TokenInfo& token);
  Task<std::vector<RecordPtr>> ReadNotes();
  Task<> LoadOwnNotes();
  std::int64_t ConfirmedChanges() const;
  FleetNote OwnView() const;
  void Forget(Duration silent_for);

  Context& context_;
  Clones& clones_;
  std::map<std::string, Heard> agents_;  // By instance.
  std::optional<Unlisted> unlisted_;
  std::size_t published_live_ = 0;
  bool loaded_own_notes_ = false;
  bool has_news_ = true;
  FleetNote published_;  // Without its agents.
  BootTime next_publish_;
  BootTime next_eviction_;
};

}  // namespace idlease
