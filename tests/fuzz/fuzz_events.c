/* The event reader and the fold, on events that are well sealed but say anything, and on slots that
 * are damaged. What they report must be judged, rendered, saved and loaded again. */
#include "core/ring_writer.h"
#include "findings/verdict.h"
#include "observe/pipeline.h"
#include "observe/ring_reader.h"
#include "query/query.h"
#include "render/render.h"
#include "render/trace.h"
#include "util/memory.h"
#include "json/report_json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    MAX_SLOTS = 256,
    STEP_DAMAGE = 0xff,
    STEP_EXEC = 0xfe
};

static struct ring ring;
static struct feed *images;

/* A refused event would end the ring, and so most inputs at their first event. */
static bool handle(void *context, struct event_head *event)
{
    (void)context;
    uint32_t ticket;
    feed_event(images, event);
    if (fold_has_query(feed_image(images)))
        free(query_answer(feed_image(images), &ticket));
    return true;
}

static void begin_image(void)
{
    struct hello_event hello = {{EVENT_HELLO, .bytes = sizeof hello}, .rank = NO_RANK};
    feed_event(images, &hello.head);
}

/* Keeps ids small, so that uses meet their definitions, and paths from naming real files. */
static void tame(uint64_t *words, size_t bytes)
{
    struct event_head *head = (struct event_head *)words;
    head->bytes = (uint16_t)bytes;
    head->thread %= 4;
    if (head->kind != EVENT_QUERY && head->kind != EVENT_HELLO)
        words[1] &= 0x0000001f0000001fULL;
    for (char *at = (char *)words; (at = memchr(at, '/', bytes - (size_t)(at - (char *)words)));)
        *at = '_';
}

static void feed(const uint8_t *data, const uint8_t *end)
{
    uint32_t position = RING_FIRST_POSITION;
    for (uint32_t i = 0; i < MAX_SLOTS + 8; i++)
        ring.slots[i].seal = (uint64_t)i << 1;
    struct ring_reader reader = ring_reader_start(&ring, handle, NULL);
    while (end - data > 2 && position < RING_FIRST_POSITION + MAX_SLOTS) {
        size_t bytes = *data++;
        if (bytes == STEP_DAMAGE) {
            ((uint8_t *)ring.slots)[data[0] * 16 + data[1] % 16] ^= data[1];
        } else if (bytes == STEP_EXEC) {
            ring_reader_drain(&reader);
            feed_end_image(images, IMAGE_REPLACED);
            begin_image();
        } else {
            uint64_t words[5 * SLOT_WORDS] = {0};
            size_t taken = bytes < (size_t)(end - data) ? bytes : (size_t)(end - data);
            memcpy(words, data, taken);
            data += taken;
            tame(words, bytes);
            for (size_t i = 0; i < slots_for(bytes); i++)
                ring_commit(&ring, position++, words + i * SLOT_WORDS, i == 0);
        }
    }
    ring_reader_drain(&reader);
}

static void use_report(struct report *report, const struct policy *policy, FILE *sink)
{
    verdict_judge(report, policy);
    render_text(report, (struct terminal){sink, .width = 60}, true);
    render_html(report, sink);

    AUTO_FREE char *text = NULL;
    AUTO_FREE char *error = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    report_write_json(report, out);
    fclose(out);
    report_free(report_parse_json(text, size, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *sink;
    if (!sink)
        sink = fopen("/dev/null", "we");
    if (!sink || size == 0)
        return 0;
    struct policy *policy = policy_new(arena_new());
    policy->flags.loop_threshold = 1;
    policy->flags.skip = data[0] & 1;
    policy->flags.scope = data[0] & 2 ? SCOPE_THREAD : SCOPE_PROCESS;
    const struct fold_options options = {.policy = policy,
                                         .cuts = {.steps = !(data[0] & 4),
                                                  .step_kernel = data[0] & 4 ? "s*" : NULL,
                                                  .functions = (const char *[]){"f*"},
                                                  .function_count = 1},
                                         .lines = true,
                                         .verify = data[0] & 8,
                                         .timeline = trace_open(data[0] & 16 ? sink : NULL)};
    struct report *report = report_new();
    struct pipeline *pipeline = pipeline_new(&options, report, NULL, true);
    images = &pipeline->feeds[0];
    begin_image();
    feed(data + 1, data + size);
    feed_end_image(images, data[0] & 32 ? IMAGE_EXITED : IMAGE_CUT_SHORT);
    pipeline_finish(pipeline);
    trace_close(options.timeline, report);
    use_report(report, policy, sink);
    report_free(report);
    arena_free(policy->memory);
    return 0;
}
