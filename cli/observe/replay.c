/* Folds a recording. */
#include "observe/observe.h"
#include "observe/pipeline.h"

#define NONSENSE "is damaged: it holds what no run gives; record it again"

struct replay {
    struct fold_options options;
    struct report *report;
    struct pipeline *pipeline;
    struct feed *feed;
    bool ended;
};

/* Each gives the problem, or NULL. */

static const char *start(struct replay *replay, struct fields fields)
{
    struct fold_options *options = &replay->options;
    options->lines &= fields_number(fields, 0) != 0;
    if (!options->lines && (options->cuts.steps || options->cuts.function_count))
        return "has no call stacks, in which steps and functions are found; record it without "
               "--no-lines";
    if (options->verify && !fields_number(fields, 1))
        return "has none of CUPTI's records; record it with --verify";
    int64_t rank = fields_number(fields, 2);
    replay->report->launcher = (struct launcher){rank < 0 ? NO_RANK : (int)(rank & INT32_MAX),
                                                 (int)(fields_number(fields, 3) & INT32_MAX)};
    replay->pipeline = pipeline_new(options, replay->report, NULL, true);
    return NULL;
}

static const char *take_event(struct replay *replay, const struct record *record)
{
    static uint64_t words[MAX_EVENT_BYTES / sizeof(uint64_t) + 2 * (size_t)SLOT_WORDS];
    struct event_head *event = (struct event_head *)words;
    if (!replay->feed || record->length < sizeof *event || record->length > MAX_EVENT_BYTES)
        return NONSENSE;
    memcpy(words, record->bytes, record->length);
    memset((char *)words + record->length, 0, SLOT_BYTES);
    bool unwanted = event->kind >= EVENT_KINDS || event->kind == EVENT_QUERY ||
                    (event->kind == EVENT_KERNEL_RAN && !replay->options.verify) ||
                    (event->kind == EVENT_POSITION && !replay->options.lines);
    return event->bytes == record->length && (unwanted || feed_event(replay->feed, event))
               ? NULL
               : NONSENSE;
}

/* Where --stop-after ended the run, what the processes did until they died is no part of it. */
static void stop(struct replay *replay, uint64_t visits)
{
    struct program *program = &replay->report->program;
    if (program->stopped_after)
        return;
    if (replay->options.stop_after)
        pipeline_tell(replay->pipeline, RECORD_DOUBT, "unfinished-visit",
                      "the recorded run was stopped before it had that many visits; give the "
                      "--stop-after that it had, or less");
    fold_stop(replay->pipeline->fold);
    program->stopped = true;
    program->stopped_after = visits;
}

static const char *take_fields(struct replay *replay, unsigned type, struct fields fields)
{
    struct report *report = replay->report;
    struct program *program = &report->program;
    uint64_t number = (uint64_t)fields_number(fields, 0);
    const char *code = fields_text(fields, 0);
    switch (type) {
    case RECORD_START:
        return start(replay, fields);
    case RECORD_COMMAND:
        report_set_argv(report, (char *const *)fields.items);
        return NULL;
    case RECORD_FOLDER:
        report->folder = fields.count ? report_strdup(report, fields.items[0]) : NULL;
        return NULL;
    case RECORD_ROOTS:
        for (size_t i = 0; i < fields.count; i++)
            report_add_root(report, fields.items[i]);
        return NULL;
    case RECORD_RING:
        replay->feed = number < SESSION_MAX_RINGS ? &replay->pipeline->feeds[number] : NULL;
        return NULL;
    case RECORD_RING_END:
        if (!replay->feed || number > IMAGE_CUT_SHORT)
            return NONSENSE;
        feed_end_image(replay->feed, number);
        return NULL;
    case RECORD_DOUBT:
    case RECORD_NOTE:
        if (replay->options.verify || strcmp(code, "verify-unavailable") != 0)
            pipeline_tell(replay->pipeline, type, code, "%s", fields_text(fields, 1));
        return NULL;
    case RECORD_DRAINED:
        pipeline_drained(replay->pipeline);
        return NULL;
    case RECORD_STOPPED:
        stop(replay, number);
        return NULL;
    case RECORD_END:
        program->exit_code = (int16_t)number;
        program->signal = (uint8_t)fields_number(fields, 1);
        program->stopped |= fields_number(fields, 2) != 0;
        program->timed_out = fields_number(fields, 3) && !program->stopped_after;
        replay->ended = true;
        return NULL;
    default:
        return NULL;
    }
}

static const char *take(void *context, const struct record *record)
{
    struct replay *replay = context;
    if (replay->ended || (record->type == RECORD_START) != !replay->pipeline)
        return NONSENSE;
    if (record->type == RECORD_EVENT)
        return take_event(replay, record);
    if (record->type == RECORD_ANSWER) {
        lookups_add(replay->pipeline->resolver.lookups, record);
        return NULL;
    }
    struct arena *memory = arena_new();
    const char *problem =
        take_fields(replay, record->type, fields_split(memory, record->bytes, record->length));
    arena_free(memory);
    return problem;
}

struct report *replay_recording(FILE *in, struct fold_options options, const char **problem)
{
    struct replay replay = {options, .report = report_new()};
    *problem = recording_read(in, take, &replay);
    if (replay.pipeline)
        pipeline_finish(replay.pipeline);
    if (!*problem && !replay.ended)
        *problem = NONSENSE;
    if (!*problem)
        return replay.report;
    report_free(replay.report);
    return NULL;
}
