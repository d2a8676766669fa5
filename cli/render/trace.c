#include "render/trace.h"

#include "model/finding.h"
#include "json/writer.h"

#include <inttypes.h>

enum {
    GPU_TRACK = 0 /* thread ids start at 1 */
};

struct trace {
    struct timeline timeline;
    struct json_writer writer;
};

static void put_microseconds(struct json_writer *writer, const char *key, uint64_t ns)
{
    char number[32];
    snprintf(number, sizeof number, "%" PRIu64 ".%03u", ns / 1000, (unsigned)(ns % 1000));
    json_write_key(writer, key);
    json_write_word(writer, number);
}

/* Leaves the event's object open. */
static void open_event(struct json_writer *writer, const char *phase, const char *category,
                       const char *name, const struct moment *moment)
{
    json_write_open(writer, '{', true);
    json_put_text(writer, "ph", phase);
    json_put_text(writer, "cat", category);
    json_put_number(writer, "pid", (uint64_t)moment->pid);
    json_put_number(writer, "tid", moment->kind == MOMENT_KERNEL_RUN ? GPU_TRACK : moment->thread);
    json_put_text(writer, "name", name);
    put_microseconds(writer, "ts", moment->start);
    if (*phase == 'X')
        put_microseconds(writer, "dur",
                         moment->end > moment->start ? moment->end - moment->start : 0);
    else if (*phase == 'i')
        json_put_text(writer, "s", "t");
}

static void open_arguments(struct json_writer *writer)
{
    json_write_key(writer, "args");
    json_write_open(writer, '{', true);
}

static void close_arguments_and_event(struct json_writer *writer)
{
    json_write_close(writer, '}');
    json_write_close(writer, '}');
}

static void put_metadata(struct json_writer *writer, const char *name, const char *key,
                         const char *value, const struct moment *moment)
{
    open_event(writer, "M", "", name, moment);
    open_arguments(writer);
    json_put_text(writer, key, value);
    close_arguments_and_event(writer);
}

static void put_work(struct json_writer *writer, const struct moment *moment)
{
    const struct work *work = moment->work;
    open_event(writer, "i", work_kind_names[work->kind], work->name, moment);
    open_arguments(writer);
    json_put_number(writer,
                    work->kind == WORK_KERNEL  ? "blocks"
                    : work->kind == WORK_GRAPH ? "kernels"
                                               : "bytes",
                    moment->size);
    if (work->kind == WORK_COPY)
        json_put_text(writer, "direction", direction_names[work->direction]);
    if (work->site && work->site->file) {
        json_put_text(writer, "file", work->site->file);
        json_put_number(writer, "line", work->site->line);
    }
    close_arguments_and_event(writer);
}

static void add_moment(struct timeline *timeline, const struct moment *moment)
{
    struct json_writer *writer = &((struct trace *)timeline)->writer;
    if (moment->kind == MOMENT_PROCESS) {
        AUTO_FREE char *rank = must_format("rank %d", moment->rank);
        put_metadata(writer, "process_name", "name", moment->rank == NO_RANK ? "process" : rank,
                     moment);
        if (moment->timed)
            put_metadata(writer, "thread_name", "name", "GPU", moment);
    } else if (moment->kind == MOMENT_VISIT) {
        open_event(writer, "X", "region", moment->name, moment);
        open_arguments(writer);
        json_put_bool(writer, "finished", moment->finished);
        json_put_bool(writer, "skipped", moment->skipped);
        close_arguments_and_event(writer);
    } else if (moment->kind == MOMENT_WORK) {
        put_work(writer, moment);
    } else {
        open_event(writer, "X", "gpu", moment->name, moment);
        json_write_close(writer, '}');
    }
}

struct timeline *trace_open(FILE *out)
{
    if (!out)
        return NULL;
    struct trace *trace = must_calloc(1, sizeof *trace);
    *trace = (struct trace){{add_moment}, {.out = out}};
    json_write_open(&trace->writer, '{', false);
    json_put_text(&trace->writer, "displayTimeUnit", "ns");
    json_write_key(&trace->writer, "traceEvents");
    json_write_open(&trace->writer, '[', false);
    put_metadata(&trace->writer, "gpuflight", "version", GPUFLIGHT_VERSION, &(struct moment){0});
    return &trace->timeline;
}

void trace_close(struct timeline *timeline)
{
    struct trace *trace = (struct trace *)timeline;
    if (!trace)
        return;
    json_write_close(&trace->writer, ']');
    json_write_close(&trace->writer, '}');
    free(trace);
}
