// The SQL functions. outcome.h says why nothing here may have a destructor.
#include "bindings/postgresql/cursors.h"
#include "bindings/postgresql/snowflakes.h"

// These come last, since they redefine names of the standard library.
extern "C" {
#include <postgres.h>
// The rest need that one first.
#include <datatype/timestamp.h>
#include <fmgr.h>
#include <miscadmin.h>
#include <storage/fd.h>
#include <utils/builtins.h>
#include <utils/guc.h>
#include <utils/timestamp.h>
}

// NOLINTBEGIN(performance-no-int-to-ptr): a Datum is an integer that may hold a pointer.
namespace idlease::bindings {
namespace {

constexpr int kDefaultTimeoutMs = 5'000;
constexpr int kLongestTimeoutMs = 86'400'000;
constexpr std::int64_t kMicrosPerMilli = 1'000;
// PostgreSQL counts from the year 2000.
constexpr std::int64_t kUnixMillisAtItsEpoch =
    std::int64_t{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY * 1'000;

char* socket_dir = nullptr;
int timeout_ms = kDefaultTimeoutMs;

// None is of class 08, which would tell a pool that its own connection has broken.
int SqlStateOf(idlease_status status) {
  switch (status) {
    case IDLEASE_OK:
      break;
    case IDLEASE_INVALID:
      return ERRCODE_INVALID_PARAMETER_VALUE;
    case IDLEASE_UNREACHABLE:
      return ERRCODE_SYSTEM_ERROR;
    case IDLEASE_UNAVAILABLE:
      return ERRCODE_INSUFFICIENT_RESOURCES;
    case IDLEASE_NOSEQ:
      return ERRCODE_UNDEFINED_OBJECT;
    case IDLEASE_WIDE:
      return ERRCODE_DATATYPE_MISMATCH;
    case IDLEASE_EXHAUSTED:
      return ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED;
    case IDLEASE_PAUSED:
      return ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
    case IDLEASE_THROTTLED:
      return ERRCODE_CONFIGURATION_LIMIT_EXCEEDED;
    case IDLEASE_NOPERM:
      return ERRCODE_INSUFFICIENT_PRIVILEGE;
  }
  return ERRCODE_INTERNAL_ERROR;
}

void Check(const Outcome& outcome) {
  if (outcome.status != IDLEASE_OK)
    ereport(ERROR, errcode(SqlStateOf(outcome.status)), errmsg("idlease: %s", outcome.message));
}

std::string_view TextArgument(FunctionCallInfo fcinfo, int index) {
  if (PG_ARGISNULL(index))
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("idlease: the sequence's name is null"));
  const text* argument = PG_GETARG_TEXT_PP(index);
  return {VARDATA_ANY(argument), VARSIZE_ANY_EXHDR(argument)};
}

// PostgreSQL would otherwise keep files open up to the limit, and leave none for a cursor.
void ReserveDescriptors() {
  static std::size_t reserved = 0;
  for (; reserved <= CountCursors(); ++reserved) ReserveExternalFD();
}

Drawn Await(std::string_view sequence, Wanted wanted) {
  ReserveDescriptors();
  Drawn drawn;
  for (Slice slice = Slice::kFirst;; slice = Slice::kLater) {
    Check(Draw(sequence, wanted, {socket_dir, timeout_ms}, slice, drawn));
    if (drawn.is_done) return drawn;
    CHECK_FOR_INTERRUPTS();
  }
}

LayoutFlags LayoutArguments(FunctionCallInfo fcinfo) {
  return {TextArgument(fcinfo, 1), TextArgument(fcinfo, 2), TextArgument(fcinfo, 3), TextArgument(fcinfo, 4)};
}

// A reload assigns every setting again, mostly with the value that it had.
void AssignSocketDir(const char* value, void*) {
  if (socket_dir == nullptr || strcmp(value, socket_dir) != 0) ForgetCursors();
}

void AssignTimeout(int value, void*) {
  if (value != timeout_ms) ForgetCursors();
}

}  // namespace

extern "C" {

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init() {  // NOLINT(bugprone-reserved-identifier): PostgreSQL chooses the name.
  DefineCustomStringVariable("idlease.socket_dir", "The directory of the idlease agent's sockets.",
                             "If it is empty, that is $IDLEASE_SOCKET_DIR, or else /run/idlease.",
                             &socket_dir, "", PGC_SUSET, 0, nullptr, AssignSocketDir, nullptr);
  DefineCustomIntVariable("idlease.timeout", "How long a call may wait for the idlease agent.", nullptr,
                          &timeout_ms, kDefaultTimeoutMs, 1, kLongestTimeoutMs, PGC_USERSET, GUC_UNIT_MS,
                          nullptr, AssignTimeout, nullptr);
  MarkGUCPrefixReserved("idlease");
}

PG_FUNCTION_INFO_V1(idlease_sql_next);
Datum idlease_sql_next(PG_FUNCTION_ARGS) {
  const std::string_view sequence = TextArgument(fcinfo, 0);
  std::int64_t id = 0;
  PG_RETURN_INT64(TryNumber(sequence, id) ? id : Await(sequence, Wanted::kNumber).number);
}

PG_FUNCTION_INFO_V1(idlease_sql_next_text);
Datum idlease_sql_next_text(PG_FUNCTION_ARGS) {
  const std::string_view id = Await(TextArgument(fcinfo, 0), Wanted::kText).text;
  PG_RETURN_TEXT_P(cstring_to_text_with_len(
      id.data(), static_cast<int>(id.size())));  // NOLINT(bugprone-suspicious-stringview-data-usage)
}

PG_FUNCTION_INFO_V1(idlease_sql_next_uuid);
Datum idlease_sql_next_uuid(PG_FUNCTION_ARGS) {
  const std::string_view kind = TextArgument(fcinfo, 0);
  if (kind != "uuid7" && kind != "uuid4")
    Check({IDLEASE_INVALID, "INVALID the kinds of UUID are 'uuid7' and 'uuid4'"});
  std::array<char, IDLEASE_TEXT_SIZE + 1> id{};
  Await(kind, Wanted::kText).text.copy(id.data(), IDLEASE_TEXT_SIZE);
  return DirectFunctionCall1(uuid_in, CStringGetDatum(id.data()));
}

PG_FUNCTION_INFO_V1(idlease_sql_time_of);
Datum idlease_sql_time_of(PG_FUNCTION_ARGS) {
  std::int64_t time = 0;
  Check(TimeOf(LayoutArguments(fcinfo), PG_GETARG_INT64(0), time));
  PG_RETURN_TIMESTAMPTZ((time - kUnixMillisAtItsEpoch) * kMicrosPerMilli);
}

PG_FUNCTION_INFO_V1(idlease_sql_first_id);
Datum idlease_sql_first_id(PG_FUNCTION_ARGS) {
  const TimestampTz micros = PG_GETARG_TIMESTAMPTZ(0);
  const std::int64_t millis_rounded_up = micros / kMicrosPerMilli + (micros % kMicrosPerMilli > 0 ? 1 : 0);
  std::int64_t id = 0;
  Check(FirstId(LayoutArguments(fcinfo), millis_rounded_up + kUnixMillisAtItsEpoch, id));
  PG_RETURN_INT64(id);
}

}  // extern "C"

}  // namespace idlease::bindings
// NOLINTEND(performance-no-int-to-ptr)
