#pragma once

#include <string>

#include "allocator/core/store/store.h"

namespace idlease {

// Whether this allocator may lease, and if not, why. Anything may close the gate. Only Admission opens it,
// and only for one connection to the store.
class Gate {
 public:
  explicit Gate(const Store& store) : store_(store) {}

  void Open(StoreConnection connection);
  void Close(StoreState state, std::string reason);

  StoreState state() const;
  bool IsOpen() const { return state() == StoreState::kServing; }
  // Whether it is closed for a reason that passes in seconds, unaided.
  bool IsOpening() const;
  Result<void> Check() const;

 private:
  const Store& store_;
  StoreConnection connection_ = 0;
  StoreState state_ = StoreState::kChecking;
  std::string reason_;
};

}  // namespace idlease
