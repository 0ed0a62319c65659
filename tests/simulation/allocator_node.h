#pragma once

#include <memory>

#include "allocator/core/allocator.h"
#include "tests/simulation/sim_store.h"

namespace idlease::sim {

inline constexpr std::string_view kToken = "the one token";

// A real allocator core on a simulated host, with a disk that outlives it.
class AllocatorNode final : public Process, public WitnessDisk {
 public:
  AllocatorNode(Timeline& timeline, SimStore& store, AllocatorConfig config);

  // These need it alive.
  Allocator& core() { return *core_; }
  void CutFromStore(Micros length) { session_->Cut(length); }

  // Does what the API would: checks the token, runs the task that `make` makes of the core, and answers.
  template <typename Make, typename Done>
  void Call(Make make, Done done, std::string_view token = kToken) {
    Deliver(life(), [this, make, done, token] {
      if (const Result<Token> known = core_->Authenticate(token); !known) return done(known.error());
      core_->Start(make(*core_), [this, done](auto result) {
        if (!MaybeCrash()) done(std::move(result));
      });
    });
  }

  const WitnessState& disk() const { return disk_; }
  // These kill it too.
  void ReplaceDisk(WitnessState disk);
  // As `cp -a` would, so that it can tell.
  void CopyDiskFrom(WitnessState disk, bool put_back);
  void LoseDisk() { ReplaceDisk({}); }

  Result<void> Save(const WitnessState& state, const std::set<Key>& changed) override;

 private:
  void Boot() override;
  void Destroy() override;

  SimStore& store_;
  AllocatorConfig config_;
  WitnessState disk_;
  std::unique_ptr<StoreSession> session_;
  std::unique_ptr<Allocator> core_;
};

}  // namespace idlease::sim
