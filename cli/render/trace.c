#include "render/trace.h"

#include "util/escape.h"

#include <inttypes.h>

enum {
    GPU_TRACK = 0 /* thread ids start at 1 */
};

void trace_begin(FILE *out)
{
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
          "{\"ph\":\"M\",\"name\":\"gpuflight\",\"pid\":0,\"tid\":0,"
          "\"args\":{\"version\":\"" GPUFLIGHT_VERSION "\"}}",
          out);
}

void trace_end(FILE *out)
{
    fputs("\n]}\n", out);
}

static void write_microseconds(FILE *out, const char *key, uint64_t ns)
{
    fprintf(out, ",\"%s\":%" PRIu64 ".%03u", key, ns / 1000, (unsigned)(ns % 1000));
}

/* Leaves the event's object open. */
static FILE *open_event(const struct image *image, char phase, const char *category,
                        const char *name, uint32_t thread, uint64_t time)
{
    FILE *out = image->fold->request->trace;
    fprintf(out, ",\n{\"ph\":\"%c\",\"cat\":\"%s\",\"pid\":%d,\"tid\":%u,\"name\":", phase,
            category, fold_image_pid(image), thread);
    escape_json(out, name);
    write_microseconds(out, "ts", time);
    return out;
}

void trace_process(const struct image *image)
{
    FILE *out = open_event(image, 'M', "", "process_name", GPU_TRACK, 0);
    if (image->process->rank == NO_RANK)
        fputs(",\"args\":{\"name\":\"process\"}}", out);
    else
        fprintf(out, ",\"args\":{\"name\":\"rank %d\"}}", image->process->rank);
    if (image->fold->request->verify)
        fputs(",\"args\":{\"name\":\"GPU\"}}",
              open_event(image, 'M', "", "thread_name", GPU_TRACK, 0));
}

void trace_visit(const struct image *image, const struct visit *visit, bool finished)
{
    FILE *out =
        open_event(image, 'X', "region", visit->region->region.name, visit->thread, visit->began);
    write_microseconds(out, "dur", image->time > visit->began ? image->time - visit->began : 0);
    fprintf(out, ",\"args\":{\"finished\":%s,\"skipped\":%s}}", finished ? "true" : "false",
            visit->skipped ? "true" : "false");
}

void trace_work(const struct image *image, const struct work_event *event,
                const struct operation *operation, uint64_t size)
{
    static const char *const categories[] = {"kernel", "graph", "copy", "memset", "sync"};
    static const char *const units[] = {"blocks", "kernels", "bytes", "bytes", "bytes"};
    const struct operation_key *is = &operation->is;
    FILE *out = open_event(image, 'i', categories[is->kind], operation_name(operation),
                           event->head.thread, event->time);
    fprintf(out, ",\"s\":\"t\",\"args\":{\"%s\":%" PRIu64, units[is->kind], size);
    if (is->kind == WORK_COPY)
        fprintf(out, ",\"direction\":\"%s\"", direction_name((enum direction)is->detail));
    if (is->site && is->site->file) {
        fputs(",\"file\":", out);
        escape_json(out, is->site->file);
        fprintf(out, ",\"line\":%u", is->site->line);
    }
    fputs("}}", out);
}

void trace_kernel_run(const struct image *image, const struct ran_event *event,
                      const struct operation *operation)
{
    FILE *out =
        open_event(image, 'X', "gpu", operation ? operation_name(operation) : "(not counted)",
                   GPU_TRACK, event->start);
    write_microseconds(out, "dur", event->end - event->start);
    fputc('}', out);
}
