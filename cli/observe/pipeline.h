/* Takes what is observed, live or from a recording, through resolving and folding. All that reaches
 * a report passes here, and so into the recording that is being written. */
#pragma once

#include "fold/fold.h"
#include "record/recording.h"
#include "resolve/resolver.h"

/* The events of one ring, which holds one image after another. */
struct feed {
    struct pipeline *pipeline;
    struct image *image; /* NULL between two */
    struct definitions definitions;
};

struct pipeline {
    const struct fold_options *options;
    struct report *report;
    struct recording_writer *writer; /* or NULL */
    struct resolver resolver;
    struct fold *fold;
    const struct feed *last_written; /* since the last drain */
    char *clean_names[4096];         /* of markers, by hash */
    struct feed feeds[SESSION_MAX_RINGS];
};

/* Fills `report`. One that `replays` asks the file system nothing. */
struct pipeline *pipeline_new(const struct fold_options *options, struct report *report,
                              struct recording_writer *writer, bool replays);
/* Once the report says how the program ended. An image that has not ended was cut short. */
void pipeline_finish(struct pipeline *pipeline);

struct image *feed_image(struct feed *feed);
/* As fold_event(), once its secrets are masked. `feed` is a struct feed. */
bool feed_event(void *feed, struct event_head *event);
void feed_end_image(struct feed *feed, enum image_end how);

/* After each drain of all rings. True, once, when --stop-after ends the run. */
bool pipeline_drained(struct pipeline *pipeline);

/* A RECORD_DOUBT is something that was not observed; a RECORD_NOTE, a warning. */
void pipeline_tell(struct pipeline *pipeline, enum record_type type, const char *code,
                   const char *format, ...) PRINTF_LIKE(4);
