#include "allocator/core/rollback/gate.h"

namespace idlease {

void Gate::Open(StoreConnection connection) {
  connection_ = connection;
  state_ = StoreState::kServing;
  reason_.clear();
}

void Gate::Close(StoreState state, std::string reason) {
  state_ = state;
  reason_ = std::move(reason);
}

StoreState Gate::state() const {
  const Result<StoreConnection> connection = store_.CurrentConnection();
  if (!connection) return StoreState::kConnecting;
  return state_ == StoreState::kServing && *connection != connection_ ? StoreState::kChecking : state_;
}

bool Gate::IsOpening() const {
  const StoreState now = state();
  return now == StoreState::kConnecting || now == StoreState::kChecking || now == StoreState::kWaiting;
}

Result<void> Gate::Check() const {
  if (IsOpen()) return {};
  TRY(store_.CurrentConnection());
  return Failure{IsOpening() ? ErrorCode::kUnavailable : ErrorCode::kFrozen,
                 reason_.empty() ? "the allocator is checking the store against its witness" : reason_};
}

}  // namespace idlease
