#include <idlease/client.h>

#include <algorithm>
#include <utility>

#include "client/dispenser.h"

namespace idlease {
namespace {

// For a cursor that was moved from. No thread ever owns one of these, so Next needs no test for null. They
// are not const, since that would put their zeros in the library's file.
client::Lanes no_lanes;

client::Dispenser& Use(const std::unique_ptr<client::Dispenser>& dispenser) {
  if (!dispenser) throw Error(IDLEASE_INVALID, "the cursor was moved from");
  return *dispenser;
}

}  // namespace

Cursor::Cursor(std::string_view sequence, const CursorOptions& options)
    : dispenser_(std::make_unique<client::Dispenser>(sequence, options)), lanes_(&dispenser_->lanes()) {}

Cursor::Cursor(Cursor&& other) noexcept : lanes_(&no_lanes) { *this = std::move(other); }

Cursor& Cursor::operator=(Cursor&& other) noexcept {
  dispenser_ = std::move(other.dispenser_);
  lanes_ = std::exchange(other.lanes_, &no_lanes);
  return *this;
}

Cursor::~Cursor() = default;

std::int64_t Cursor::NextOutOfLine() {
  std::int64_t id = 0;
  Use(dispenser_).Fill(&id, 1);
  return id;
}

void Cursor::Fill(std::int64_t* ids, std::size_t count) {
  if (!dispenser_) std::fill_n(ids, count, -1);
  Use(dispenser_).Fill(ids, count);
}

std::string Cursor::NextText() { return std::string(Use(dispenser_).NextText().id); }

}  // namespace idlease
