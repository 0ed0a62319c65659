#include <idlease/idlease.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "client/dispenser.h"

struct idlease_cursor : idlease::client::Dispenser {  // NOLINT(readability-identifier-naming)
  using Dispenser::Dispenser;
};

namespace {

thread_local std::array<char, 1024> last_error;

void Require(bool condition, const char* message) {
  if (!condition) throw idlease::Error(IDLEASE_INVALID, message);
}

// No exception may cross into C.
template <typename Action>
idlease_status Guard(Action action) try {
  action();
  return IDLEASE_OK;
} catch (const std::exception& exception) {
  std::snprintf(last_error.data(), last_error.size(), "%s", exception.what());
  const auto* error = dynamic_cast<const idlease::Error*>(&exception);
  return error != nullptr ? error->status() : IDLEASE_UNAVAILABLE;
}

}  // namespace

idlease_cursor* idlease_open(const char* sequence, const char* socket_dir, int timeout_ms) {
  idlease_cursor* cursor = nullptr;
  Guard([&] {
    Require(sequence != nullptr, "the sequence's name is null");
    idlease::CursorOptions options{socket_dir != nullptr ? socket_dir : ""};
    if (timeout_ms != 0) options.timeout = std::chrono::milliseconds(timeout_ms);
    cursor = new idlease_cursor(sequence, options);
  });
  return cursor;
}

void idlease_close(idlease_cursor* cursor) { delete cursor; }

idlease_status idlease_next(idlease_cursor* cursor, int64_t* id) {
  if (cursor != nullptr && id != nullptr && cursor->lanes().TryNext(*id)) return IDLEASE_OK;
  return idlease_fill(cursor, id, 1);
}

idlease_status idlease_fill(idlease_cursor* cursor, int64_t* ids, size_t count) {
  return Guard([&] {
    Require(ids != nullptr || count == 0, "the place for the IDs is null");
    if (cursor == nullptr) std::fill_n(ids, count, -1);
    Require(cursor != nullptr, "the cursor is null");
    cursor->Fill(ids, count);
  });
}

idlease_status idlease_next_text(idlease_cursor* cursor, char* text, size_t size) {
  return Guard([&] {
    if (text != nullptr && size > 0) *text = '\0';
    Require(text != nullptr && size >= IDLEASE_TEXT_SIZE, "the text needs room for IDLEASE_TEXT_SIZE bytes");
    Require(cursor != nullptr, "the cursor is null");
    text[cursor->NextText().id.copy(text, size - 1)] = '\0';
  });
}

const char* idlease_error() { return last_error.data(); }
