#include "observe/pipeline.h"

#include "util/hash.h"
#include "util/secrets.h"

struct pipeline *pipeline_new(const struct fold_options *options, struct report *report,
                              struct recording_writer *writer, bool replays)
{
    struct pipeline *pipeline = must_calloc(1, sizeof *pipeline);
    *pipeline = (struct pipeline){options, report, writer,
                                  .resolver = {report, .lookups = lookups_new(writer, replays)},
                                  .fold = fold_new(options, report)};
    for (size_t ring = 0; ring < COUNT_OF(pipeline->feeds); ring++)
        pipeline->feeds[ring].pipeline = pipeline;
    return pipeline;
}

struct image *feed_image(struct feed *feed)
{
    if (!feed->image) {
        feed->definitions = resolver_begin_image();
        feed->image = fold_begin_image(feed->pipeline->fold, &feed->definitions);
    }
    return feed->image;
}

static void write_ring(struct feed *feed)
{
    struct pipeline *pipeline = feed->pipeline;
    if (pipeline->last_written != feed)
        RECORDING_WRITE_NUMBERS(pipeline->writer, RECORD_RING, feed - pipeline->feeds);
    pipeline->last_written = feed;
}

/* Masking costs ten times what folding a marker does, and most names come again. */
static void mask_name(struct pipeline *pipeline, struct marker_event *marker)
{
    char *name = (char *)(marker + 1);
    size_t length = strlen(name);
    char **clean =
        &pipeline->clean_names[hash_bytes(name, length) % COUNT_OF(pipeline->clean_names)];
    if (*clean && strcmp(*clean, name) == 0)
        return;
    marker->head.bytes -= (uint16_t)(length - strlen(secrets_mask(name)));
    free(*clean);
    *clean = must_strdup(name);
}

bool feed_event(void *context, struct event_head *event)
{
    struct feed *feed = context;
    struct pipeline *pipeline = feed->pipeline;
    if (event->kind == EVENT_BEGIN && event->bytes > sizeof(struct marker_event))
        mask_name(pipeline, (struct marker_event *)event);
    struct image *image = feed_image(feed);
    if (!resolver_event(&pipeline->resolver, &feed->definitions, event) ||
        !fold_event(image, event))
        return false;
    /* A query changes no report, and only a running program can use its answer. */
    if (pipeline->writer && event->kind != EVENT_QUERY) {
        write_ring(feed);
        recording_write(pipeline->writer, RECORD_EVENT, event, event->bytes);
    }
    return true;
}

void feed_end_image(struct feed *feed, enum image_end how)
{
    if (!feed->image)
        return;
    write_ring(feed);
    RECORDING_WRITE_NUMBERS(feed->pipeline->writer, RECORD_RING_END, how);
    fold_end_image(feed->image, how);
    resolver_end_image(&feed->definitions);
    feed->image = NULL;
}

bool pipeline_drained(struct pipeline *pipeline)
{
    struct program *program = &pipeline->report->program;
    if (program->stopped_after)
        return false;
    if (pipeline->last_written)
        recording_write(pipeline->writer, RECORD_DRAINED, "", 0);
    pipeline->last_written = NULL;
    if (!fold_stop_if_due(pipeline->fold))
        return false;
    program->stopped = true;
    program->stopped_after = pipeline->options->stop_after;
    RECORDING_WRITE_NUMBERS(pipeline->writer, RECORD_STOPPED, (int64_t)program->stopped_after);
    return true;
}

void pipeline_tell(struct pipeline *pipeline, enum record_type type, const char *code,
                   const char *format, ...)
{
    struct report *report = pipeline->report;
    va_list arguments;
    va_start(arguments, format);
    const struct finding *added = report_add_once(
        report, type == RECORD_DOUBT ? &report->doubts : &report->notes, code, format, arguments);
    va_end(arguments);
    if (added)
        recording_write_fields(pipeline->writer, type,
                               (struct fields){(const char *[]){code, added->message}, 2});
}

/* Otherwise the whole program would be judged in place of the steps, and might pass. */
static void require_steps(struct report *report)
{
    bool missing = report->cuts.step_kernel;
    for (size_t i = 0; missing && i < report->region_count; i++)
        missing = strcmp(report->regions[i].name, STEP_REGION) != 0;
    if (missing)
        report_add_finding(
            report, &report->doubts, "no-match",
            "--step-kernel '%s' matches no kernel that was launched; the report lists their names",
            report->cuts.step_kernel);
}

static void add_own_rank(struct report *report)
{
    int rank = report->launcher.rank;
    /* Ranks that the program named come from this launcher, or from one nearer to the GPU. */
    if (rank == NO_RANK || report->rank_count)
        return;
    report->ranks = arena_copy(report->memory, &rank, 1, sizeof rank);
    report->rank_count = 1;
    report->world_size = report->launcher.world_size;
    report_name_only_rank(report);
}

void pipeline_finish(struct pipeline *pipeline)
{
    for (size_t ring = 0; ring < COUNT_OF(pipeline->feeds); ring++)
        feed_end_image(&pipeline->feeds[ring], IMAGE_CUT_SHORT);
    fold_finish(pipeline->fold);
    quotation_fill(pipeline->report, pipeline->resolver.lookups);
    require_steps(pipeline->report);
    add_own_rank(pipeline->report);
    resolver_release(&pipeline->resolver);
    lookups_free(pipeline->resolver.lookups);
    for (size_t i = 0; i < COUNT_OF(pipeline->clean_names); i++)
        free(pipeline->clean_names[i]);
    free(pipeline);
}
