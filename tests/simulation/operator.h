#pragma once

#include "tests/simulation/backup.h"

namespace idlease::sim {

inline const std::string kRange = "orders";
inline const std::string kSnowflake = "events";
inline const std::string kCodes = "links";

// A person who does what the commands allow, at any time, and does not wait for answers. They are careless
// but honest: what they vouch for is true.
class Operator {
 public:
  explicit Operator(World& world) : world_(world), timeline_(world.timeline) {}

  void Create(const std::string& name, const SettingFlags& settings);
  const std::map<std::string, SettingFlags>& sequences() const { return sequences_; }

  // Lets `length` pass, while they change settings, provision again, take backups and retire allocators.
  void WorkAtRandom(Micros length);
  void SetReserve(const std::string& name, Duration reserve);
  void ResumePaused();
  // The store has gone back, perhaps past some of their changes.
  void ForgetChanges();

  void TakeBackup();
  const std::optional<Backup>& backup() const { return *backup_; }
  Result<void> Restore(Site& site, std::optional<RestoreMode> mode, std::size_t allocator = 0);
  // Runs `recover`, and again with their word on counters and worker IDs if it asks for that. If it asks
  // for a restore to be run again, they do that.
  void Recover(bool moved = false);

  Duration longest_reserve() const { return longest_reserve_; }
  std::int64_t recoveries() const { return recoveries_; }

 private:
  void ChangeSomething();
  void RetireAnAllocator();
  AllocatorNode& AnyAllocator();
  const std::string& AnySequence();

  World& world_;
  Timeline& timeline_;
  std::map<std::string, SettingFlags> sequences_;
  std::shared_ptr<std::optional<Backup>> backup_ = std::make_shared<std::optional<Backup>>();
  Duration longest_reserve_{};
  std::int64_t floor_ = 0;
  std::int64_t margin_ = 1'000'000;
  std::int64_t recoveries_ = 0;
  int rollbacks_ = 0;
  bool paused_ = false;
};

}  // namespace idlease::sim
