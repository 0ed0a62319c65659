/* libidlease for C and foreign-function interfaces: unique IDs from the local idlease-agent.
 *
 * Any number of threads may share a cursor, and its one connection. The numbers that each thread gets rise.
 * A forked child may go on using its parent's cursors, and gets none of its parent's IDs. Signals interrupt
 * nothing, but a handler must not call these.
 */
#ifndef IDLEASE_IDLEASE_H
#define IDLEASE_IDLEASE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C. */

#define IDLEASE_API __attribute__((visibility("default")))
#define IDLEASE_MUST_CHECK __attribute__((warn_unused_result))

/* Room for any ID as text, with its terminator. */
#define IDLEASE_TEXT_SIZE 64

typedef enum idlease_status {
  IDLEASE_OK = 0,
  IDLEASE_INVALID = 1,     /* An argument is wrong. */
  IDLEASE_UNREACHABLE = 2, /* No agent answered before the deadline. */
  IDLEASE_UNAVAILABLE = 3, /* The agent has no lease, or this process has no memory. Try again. */
  IDLEASE_NOSEQ = 4,       /* No such sequence, or a retired one. */
  IDLEASE_WIDE = 5,        /* The sequence's IDs are text, not numbers. */
  IDLEASE_EXHAUSTED = 6,
  IDLEASE_PAUSED = 7,
  IDLEASE_THROTTLED = 8,
  IDLEASE_NOPERM = 9
} idlease_status;

typedef struct idlease_cursor idlease_cursor;

/* Connects at first use. A null `socket_dir` is $IDLEASE_SOCKET_DIR, or else /run/idlease. Each later call
 * waits for the agent for up to `timeout_ms`; 0 is 5 seconds. Returns null on failure. */
IDLEASE_API idlease_cursor* idlease_open(const char* sequence, const char* socket_dir, int timeout_ms);
/* No other thread may be using the cursor. */
IDLEASE_API void idlease_close(idlease_cursor* cursor);

/* On failure these set each ID to -1, or the text to "", so that an old one cannot be used twice. */
IDLEASE_API IDLEASE_MUST_CHECK idlease_status idlease_next(idlease_cursor* cursor, int64_t* id);
IDLEASE_API IDLEASE_MUST_CHECK idlease_status idlease_fill(idlease_cursor* cursor, int64_t* ids,
                                                           size_t count);
/* Works for every kind of sequence. `size` must be IDLEASE_TEXT_SIZE or more. */
IDLEASE_API IDLEASE_MUST_CHECK idlease_status idlease_next_text(idlease_cursor* cursor, char* text,
                                                                size_t size);

/* Why this thread's last failed call did. */
IDLEASE_API const char* idlease_error(void);

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
