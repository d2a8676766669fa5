#include "render/trace.h"

#include "util/intervals.h"
#include "words/idle_causes.h"
#include "words/phrases.h"
#include "json/writer.h"

#include <inttypes.h>

enum {
    FIRST_TRACK = 1 << 30, /* beyond those of threads */
    EVENTS_DEPTH = 2
};

/* The slices of one track must nest. So kernels, and visits that cross others, go to lanes: extra
 * tracks of their stream or thread, on which nothing overlaps. */
struct lane {
    struct lane_key {
        uint32_t kind, pid, thread, number;
    } is;
    uint32_t track;
    struct intervals taken;
};

struct trace {
    struct timeline timeline;
    struct json_writer writer;
    struct index lanes;
    uint32_t tracks_made;
};

static void put_microseconds(struct json_writer *writer, const char *key, uint64_t ns)
{
    char number[32];
    snprintf(number, sizeof number, "%" PRIu64 ".%03u", ns / 1000, (unsigned)(ns % 1000));
    json_write_key(writer, key);
    json_write_word(writer, number);
}

/* The caller may add arguments. */
static void open_event(struct json_writer *writer, const char *phase, const char *category,
                       const char *name, const struct moment *moment)
{
    json_write_open(writer, '{', true);
    json_put_text(writer, "ph", phase);
    json_put_text(writer, "cat", category);
    json_put_number(writer, "pid", (uint64_t)moment->pid);
    json_put_number(writer, "tid", moment->thread);
    json_put_text(writer, "name", name);
    put_microseconds(writer, "ts", moment->start);
    if (*phase == 'X')
        put_microseconds(writer, "dur", larger_of(moment->end, moment->start) - moment->start);
    else if (*phase == 'i')
        json_put_text(writer, "s", "t");
}

static void close_event(struct json_writer *writer)
{
    while (writer->depth > EVENTS_DEPTH)
        json_write_close(writer, '}');
}

static void put_metadata(struct json_writer *writer, const char *name, const char *key,
                         const char *value, const struct moment *moment)
{
    open_event(writer, "M", "", name, moment);
    json_put_open(writer, "args", '{', true);
    json_put_text(writer, key, value);
    close_event(writer);
}

static uint32_t new_track(struct trace *trace, struct moment moment, const char *title)
{
    moment.thread = FIRST_TRACK + trace->tracks_made++;
    put_metadata(&trace->writer, "thread_name", "name", title, &moment);
    return moment.thread;
}

static uint32_t take_lane(struct trace *trace, const struct moment *moment)
{
    struct lane_key key = {moment->kind, (uint32_t)moment->pid, moment->thread, 0};
    struct lane *lane;
    do {
        key.number++;
        lane = INDEX_GET(&trace->lanes, struct lane, key);
    } while (moment->start < moment->end &&
             intervals_within(&lane->taken, moment->start, moment->end));
    if (!lane->track) {
        AUTO_FREE char *first = must_format(
            key.kind == MOMENT_KERNEL_RUN ? "GPU stream %u" : "regions of thread %u", key.thread);
        AUTO_FREE char *later = must_format("%s (%u)", first, key.number);
        lane->track = new_track(trace, *moment, key.number > 1 ? later : first);
    }
    intervals_add(&lane->taken, moment->start, moment->end);
    return lane->track;
}

static void put_work(struct json_writer *writer, const struct moment *moment)
{
    const struct work *work = moment->work;
    open_event(writer, "i", work_kind_names[work->kind], work->name, moment);
    json_put_open(writer, "args", '{', true);
    const char *unit = work->kind == WORK_GRAPH ? "kernels" : "bytes";
    json_put_number(writer, work->kind == WORK_KERNEL ? "blocks" : unit, moment->size);
    if (work->kind == WORK_COPY)
        json_put_text(writer, "direction", direction_names[work->direction]);
    if (work->site && work->site->file) {
        json_put_text(writer, "file", work->site->file);
        json_put_number(writer, "line", work->site->line);
    }
}

static void add_moment(struct timeline *timeline, const struct moment *given)
{
    struct trace *trace = (struct trace *)timeline;
    struct json_writer *writer = &trace->writer;
    struct moment moment = *given;
    if (moment.kind == MOMENT_KERNEL_RUN || moment.crosses)
        moment.thread = take_lane(trace, given);
    if (moment.kind == MOMENT_PROCESS) {
        AUTO_FREE char *rank = must_format("rank %d", moment.rank);
        put_metadata(writer, "process_name", "name", moment.rank == NO_RANK ? "process" : rank,
                     &moment);
    } else if (moment.kind == MOMENT_VISIT) {
        open_event(writer, "X", "region", moment.name, &moment);
        json_put_open(writer, "args", '{', true);
        json_put_bool(writer, "finished", moment.finished);
        json_put_bool(writer, "skipped", moment.skipped);
    } else if (moment.kind == MOMENT_WORK) {
        put_work(writer, &moment);
    } else {
        open_event(writer, "X", "gpu", moment.name, &moment);
    }
    close_event(writer);
}

struct timeline *trace_open(FILE *out)
{
    if (!out)
        return NULL;
    struct trace *trace = must_calloc(1, sizeof *trace);
    *trace = (struct trace){{add_moment}, .writer.out = out};
    json_write_open(&trace->writer, '{', false);
    json_put_text(&trace->writer, "displayTimeUnit", "ns");
    json_put_open(&trace->writer, "traceEvents", '[', false);
    put_metadata(&trace->writer, "gpuflight", "version", GPUFLIGHT_VERSION, &(struct moment){0});
    return &trace->timeline;
}

static void put_slice(struct trace *trace, struct moment track, const char *category,
                      const char *name, uint64_t start, uint64_t end)
{
    track.start = start;
    track.end = end;
    if (start < end)
        open_event(&trace->writer, "X", category, name, &track);
    close_event(&trace->writer);
}

/* The slices are stretched over the time that the step took with its probes. */
static void put_step(struct trace *trace, const struct report *report,
                     const struct gpu_timing *timing, const char *name)
{
    const struct step_lanes *lanes = &timing->lanes;
    struct named_slices slices = slices_name(report->memory, &report->places, timing);
    if (!slices.length_ns)
        return;
    struct moment host = {.pid = (int)lanes->pid}, gpu = host;
    host.thread = new_track(trace, host, arena_format(report->memory, "Host in one %s", name));
    gpu.thread = new_track(trace, gpu, arena_format(report->memory, "GPU in one %s", name));
    double scale = (double)(lanes->ended - lanes->began) / (double)slices.length_ns;
    uint64_t start = lanes->began;
    ARRAY_EACH (const struct named_slice, slice, slices.items, slices.count) {
        uint64_t end = start + (uint64_t)(scale * (double)slice->length_ns);
        uint64_t idle_from = end - (uint64_t)(scale * (double)slice->idle_ns);
        AUTO_FREE char *idle = must_format("idle: %s", slice->label);
        put_slice(trace, host, "host", slice->label, start, end);
        put_slice(trace, gpu, "busy", "busy", start, idle_from);
        put_slice(trace, gpu, "idle", idle, idle_from, end);
        start = end;
    }
}

void trace_close(struct timeline *timeline, const struct report *report)
{
    struct trace *trace = (struct trace *)timeline;
    if (!trace)
        return;
    if (!report->steps.judged)
        put_step(trace, report, &report->steps.timing, "step");
    ARRAY_EACH (const struct region, region, report->regions, report->region_count)
        put_step(trace, report, &region->timing, region->name);
    json_write_close(&trace->writer, ']');
    json_write_close(&trace->writer, '}');
    ARRAY_EACH (struct lane, lane, trace->lanes.values, trace->lanes.count)
        free(lane->taken.items);
    index_clear(&trace->lanes);
    free(trace);
}
