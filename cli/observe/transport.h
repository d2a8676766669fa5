/* The CLI's side of the shared memory: makes the session, finds its rings and notes, and feeds them
 * to the pipeline. */
#pragma once

#include "observe/glimpses.h"
#include "observe/observe.h"
#include "observe/ring_reader.h"
#include "protocol/address.h"
#include "protocol/environment.h"

struct link {
    uint32_t index;
    struct ring_reader reader;
    struct feed *feed;
    bool asked; /* its query came before the last drain of all rings began */
    struct glimpses glimpses;
};

struct transport {
    struct pipeline *pipeline;
    struct injection injection; /* what brings a program here */
    struct session_header *header;
    struct address address;
    int fd;
    int socket, shim_file; /* see protocol/address.h; -1 where the system does not allow it */
    uint32_t options, ring_count, rings_seen, doorbell_seen;
    struct link links[SESSION_MAX_RINGS]; /* oldest first */
    size_t link_count;
    bool linked[SESSION_MAX_RINGS];
    uint64_t notes_read; /* a bit for each place */
    uint32_t kinds_noted, kinds_worded;
    bool stop_allowed, alarm_heard;
    int64_t nap_ns, next_glimpse_ns, next_alarm_check;
};

struct transport *transport_open(struct pipeline *pipeline, const struct observe_request *request);
/* Drains every ring once, ends the images that are gone, and answers queries. */
void transport_poll(struct transport *transport);
/* Sleeps until there is likely to be more, unless the header's doorbell rang since the last time.
 */
void transport_wait(struct transport *transport);
/* Whether a process that has done GPU work is there, and not on its way out. */
bool transport_has_working_process(const struct transport *transport);
/* Ends the images that are left, as cut short. Their processes run on unrecorded. */
void transport_close(struct transport *transport);

/* Words what a process could not observe: as a doubt, or a warning where nothing can be missing. */
void notes_add(enum note_kind kind, const char *subject, struct pipeline *pipeline);
/* Adds those of the header that are new. False when its table makes no sense. */
bool notes_collect(struct transport *transport);
/* Adds what only the end of the run settles. */
void notes_collect_last(struct transport *transport);
