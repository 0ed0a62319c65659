#include "tests/simulation/operator.h"

namespace idlease::sim {

void Operator::Create(const std::string& name, const SettingFlags& settings) {
  const Result<SequenceInfo> created = world_.Create(name, settings);
  if (!created)
    return world_.checker.Report(fmt::format("{} was not created: {}", name, created.error().message));
  sequences_[name] = settings;
  longest_reserve_ = std::max(longest_reserve_, created->settings.reserve);
}

void Operator::WorkAtRandom(Micros length) {
  const Micros end = timeline_.now() + length;
  while (!world_.checker.violation()) {
    world_.RunFor(std::min(timeline_.Between(0s, 5s), end - timeline_.now()));
    if (timeline_.now() >= end) return;
    const int choice = timeline_.random.Between(0, 9);
    if (choice == 0) {
      const std::string& name = AnySequence();
      const CreateSequence request{.name = name, .settings = sequences_[name]};
      timeline_.Trace("the operator creates {} again", name);
      AnyAllocator().Call([request](Allocator& core) { return core.Create(request, "admin"); },
                          [](const auto&) {});
    } else if (choice == 1) {
      TakeBackup();
    } else if (choice == 2) {
      RetireAnAllocator();
    } else {
      ChangeSomething();
    }
  }
}

void Operator::ChangeSomething() {
  Random& random = timeline_.random;
  ChangeSequence change{.name = kRange};
  const int kind = random.Between(0, 4);
  if (kind == 0) change.settings["block_size"] = std::to_string(random.Between(1, 100));
  if (kind == 1 || kind == 2)
    change = {.name = AnySequence(), .state = kind == 1 ? SequenceState::kPaused : SequenceState::kActive};
  if (kind == 3) change.floor = floor_ += random.Between(20, 200);
  if (kind == 4) {
    const Duration reserve = random.Between(2, 6) * 1s;
    longest_reserve_ = std::max(longest_reserve_, reserve);
    change = {.name = AnySequence(), .settings = {{"reserve", FormatDuration(reserve)}}};
  }
  paused_ |= kind == 1;
  timeline_.Trace("the operator makes a change of kind {} to {}", kind, change.name);
  AnyAllocator().Call([change](Allocator& core) { return core.Change(change, "admin"); },
                      [this, change, rollbacks = rollbacks_](const Result<SequenceChanged>& changed) {
                        if (changed && change.floor && rollbacks == rollbacks_)
                          world_.checker.ExpectFloor(kRange, *change.floor, changed->change);
                      });
}

// Any, even one that is running.
void Operator::RetireAnAllocator() {
  const RecordPtr cluster = world_.store.Peek(kClusterKey);
  if (!cluster || cluster->As<Cluster>().members.empty()) return;
  const std::vector<Member>& members = cluster->As<Cluster>().members;
  const RetireAllocator request{.id = members[timeline_.random.Index(members.size())].id};
  timeline_.Trace("the operator retires {}", request.id);
  AnyAllocator().Call([request](Allocator& core) { return core.Retire(request, "admin"); },
                      [](const auto&) {});
}

void Operator::SetReserve(const std::string& name, Duration reserve) {
  longest_reserve_ = std::max(longest_reserve_, reserve);
  std::ignore = world_.Change({.name = name, .settings = {{"reserve", FormatDuration(reserve)}}});
}

void Operator::ResumePaused() {
  for (const auto& [name, settings] : sequences_) {
    if (paused_) std::ignore = world_.Change({.name = name, .state = SequenceState::kActive});
  }
}

void Operator::ForgetChanges() {
  ++rollbacks_;
  world_.checker.ForgetFloors();
}

void Operator::TakeBackup() {
  AnyAllocator().Call([](Allocator& core) { return CopyStore(core, false); },
                      [backup = backup_](Result<Backup> taken) {
                        if (taken) *backup = *std::move(taken);
                      });
}

Result<void> Operator::Restore(Site& site, std::optional<RestoreMode> mode, std::size_t allocator) {
  timeline_.Trace("the operator restores a backup");
  const Backup file = *backup();  // A newer one may arrive meanwhile.
  return RestoreWhole(world_, site, allocator, file, mode);
}

void Operator::Recover(bool moved) {
  const std::size_t allocator = timeline_.random.Index(world_.allocators.size());
  if (!world_.allocators[allocator].alive()) return;
  const auto before = world_.store.transactions();
  Result<RecoveryPlan> plan = world_.Recover({.moved = moved}, allocator);
  if (!plan && plan.error().message.contains("run `idlease restore` again") &&
      Restore(world_.site, std::nullopt, allocator))
    plan = world_.Recover({.moved = moved}, allocator);
  if (plan.Is(ErrorCode::kRefused)) {
    // Each margin must cover the one before it, which a later rollback may have undone.
    plan = world_.Recover({.margin = margin_ *= 2, .hold_workers = 2 * longest_reserve_}, allocator);
  }
  timeline_.Trace("a recovery from transaction {} on {}", before,
                  plan ? Join(plan->evidence, "; ") : "fails: " + plan.error().message);
  recoveries_ += plan && plan->applied ? 1 : 0;
}

AllocatorNode& Operator::AnyAllocator() {
  return world_.allocators[timeline_.random.Index(world_.allocators.size())];
}

const std::string& Operator::AnySequence() {
  return std::next(sequences_.begin(), static_cast<std::ptrdiff_t>(timeline_.random.Index(sequences_.size())))
      ->first;
}

}  // namespace idlease::sim
