#include "tests/simulation/allocator_node.h"

#include "tests/simulation/bytes.h"

namespace idlease::sim {

AllocatorNode::AllocatorNode(Timeline& timeline, SimStore& store, AllocatorConfig config)
    : Process(timeline, config.address), store_(store), config_(std::move(config)) {}

void AllocatorNode::ReplaceDisk(WitnessState disk) {
  timeline().Trace("{} has its disk replaced", name());
  Kill();
  disk_ = std::move(disk);
}

void AllocatorNode::CopyDiskFrom(WitnessState disk, bool put_back) {
  if (!disk.records.empty()) disk.header.BecomeCopy(timeline().random.Tag().substr(0, 8), put_back);
  ReplaceDisk(std::move(disk));
}

Result<void> AllocatorNode::Save(const WitnessState& state, const std::set<Key>& changed) {
  if (MaybeCrash() || timeline().Happens(timeline().faults.disk_failure))
    return Failure{ErrorCode::kUnavailable, "the disk is full"};
  disk_.header = state.header;
  for (const Key& key : changed) disk_.records[key] = state.records.at(key);
  MaybeCrash();
  return {};
}

void AllocatorNode::Boot() {
  WitnessState saved = ThroughBytes(timeline(), disk_);
  if (saved.records.empty()) saved.header.allocator = timeline().random.Tag().substr(0, 8);
  session_ = std::make_unique<StoreSession>(store_, *this);
  core_ = std::make_unique<Allocator>(config_, *session_, *this, std::move(saved), *this,
                                      timeline().random.Seed());
}

void AllocatorNode::Destroy() {
  core_.reset();
  session_.reset();
}

}  // namespace idlease::sim
