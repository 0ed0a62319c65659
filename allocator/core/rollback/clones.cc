#include "allocator/core/rollback/clones.h"

#include <algorithm>

namespace idlease {

std::optional<MessageId> Clones::NoteMessage(const std::string& instance, const MessageId& id) {
  const BootTime now = context_.Clocks().boot;
  const auto known = last_.find(instance);
  if (known == last_.end()) {
    if (last_.size() < kMaxTrackedInstances) last_[instance] = {id, now};
    return std::nullopt;
  }
  const MessageId before = known->second.id;
  known->second = {id.serial >= before.serial ? id : before, now};
  return before;
}

bool Clones::IsCloned(const std::string& instance) const {
  return std::ranges::contains(context_.KnownCluster()->As<Cluster>().clones, instance);
}

void Clones::ForgetSilent() {
  const BootTime now = context_.Clocks().boot;
  if (now < next_forgetting_) return;
  next_forgetting_ = now + kProbeInterval;
  std::erase_if(last_, [&](const auto& last) { return now - last.second.heard_at >= kForgetAfter; });
}

Task<> Clones::Note(const CloneReport& report, const TokenInfo& token) {
  if (!IsCloned(report.instance)) {
    co_await context_.checked_store.Update(kClusterKey, [&](Record& record) -> Result<void> {
      std::vector<std::string>& clones = record.As<Cluster>().clones;
      if (!std::ranges::contains(clones, report.instance)) Remember(clones, report.instance, kMaxClones);
      return {};
    });
  }
  co_await ForEach(report.exposures, [&](const Exposure& exposure) -> Task<> {
    if (token.Covers(exposure.sequence)) co_await StoreExposure(report.instance, exposure);
  });
}

Task<> Clones::StoreExposure(const std::string& instance, const Exposure& exposure) {
  const Key key = KeyOf<Sequence>(exposure.sequence);
  const RecordPtr copy = context_.cache.Find(key);
  if (!copy || exposure.slot.has_value() != (copy->As<Sequence>().terms.settings.snowflake() != nullptr))
    co_return;
  const Suspect suspect{SuspectCause::kClone, context_.Clocks().wall, 0,       exposure.slot,
                        exposure.first,       exposure.last,          instance};
  co_await context_.checked_store.Update(key, [&](Record& record) -> Result<void> {
    record.As<Sequence>().AddSuspect(suspect);
    return {};
  });
}

}  // namespace idlease
