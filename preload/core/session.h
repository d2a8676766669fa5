/* This process's link to the CLI: the session header, notes, and taking a ring. */
#ifndef GPUFLIGHT_SESSION_H
#define GPUFLIGHT_SESSION_H

#include "protocol/protocol.h"

/* For a caller that has something to record. NULL when the process is not part of a run; and when
 * it is but could not attach, which the CLI is then told. */
struct session_header *session_get(void);
/* The same, without telling. */
struct session_header *session_if_attached(void);

/* The value of SESSION_VARIABLE that this process started with; NULL outside a run. */
const char *session_address(void);

/* The session_options. Needs a session. */
uint32_t session_options(void);

/* Tells the CLI of something that was not observed. Safe between vfork and exec. */
void session_note(enum note_kind kind, const char *subject);

/* Whether a program that starts now could attach, or else tell that it cannot. */
bool session_is_reachable(void);

void session_ring_doorbell(void);
/* Before each sleep of a thread that waits for its ring to be read. */
void session_ask_for_reader(struct ring *ring);

/* Remembers, for one wait, when the CLI last showed life. Starts as all zeros. */
struct patience {
    uint32_t heartbeat;
    int64_t since;
};

/* Whether it still makes sense to wait for the CLI. One that is stopped counts as alive. */
bool session_cli_is_alive(struct patience *patience);

/* An empty ring that is this process image's until it ends; or NULL, after a note. */
struct ring *session_take_ring(void);

#endif
