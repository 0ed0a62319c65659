#include "tests/simulation/load.h"

namespace idlease::sim {

Load::Load(World& world, const std::vector<std::string>& sequences, bool steady) : timeline_(world.timeline) {
  for (AgentNode& agent : world.agents) {
    for (const std::string& sequence : sequences)
      callers_.push_back({agent, sequence, steady, timeline_.Between(30ms, 600ms)});
    agent.on_boot = [this, &agent] {
      for (Caller& caller : callers_) {
        if (&caller.agent == &agent) Schedule(caller, 0us);
      }
    };
    if (agent.alive()) agent.on_boot();
  }
}

void Load::Schedule(Caller& caller, Micros delay) {
  caller.agent.After(delay, [this, &caller] {
    if (stopped_) return;
    const bool plain = caller.steady || timeline_.Happens(500);
    const Form form = plain ? Form::kList : static_cast<Form>(timeline_.random.Between(0, 4));
    const std::int64_t count = plain ? 1 : timeline_.random.Between(1, 12);
    caller.agent.Draw(caller.sequence, form, count,
                      [this, &caller, began = timeline_.now()](const Result<const Order*>& runs) {
                        (runs ? caller.served_at : caller.refused_at) = timeline_.now();
                        if (!runs) caller.last_refusal = runs.error().code;
                        caller.last_wait = timeline_.now() - began;
                        const bool in_burst = runs && timeline_.Happens(300);
                        Schedule(caller, caller.steady
                                             ? caller.pace - caller.last_wait
                                             : timeline_.Between(0us, in_burst ? 1ms : 2 * caller.pace));
                      });
  });
}

bool Load::AllServedSince(Micros time) const {
  return std::ranges::all_of(callers_, [&](const Caller& caller) {
    return caller.served_at >= time ||
           (caller.refused_at >= time && caller.last_refusal == ErrorCode::kExhausted) ||
           !caller.agent.alive();
  });
}

}  // namespace idlease::sim
