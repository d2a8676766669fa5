/* The reader of recordings. An input that starts as one does is taken whole; any other is taken for
 * the records in one, since hardly any change to a compressed file gets past its checksum. */
#include "judge_and_render.h"
#include "observe/observe.h"
#include "record/recording.h"

#include <zstd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char first_line[] = RECORDING_MAGIC "1\n";
    size_t length = strlen(first_line), room = ZSTD_compressBound(size);
    AUTO_FREE char *file = must_calloc(length + room, 1);
    if (size >= length && memcmp(data, first_line, length) == 0)
        memcpy(file, data, length = size);
    else
        length += ZSTD_compress(stpcpy(file, first_line), room, data, size, 1);

    struct policy *policy = policy_new(arena_new());
    policy->flags.loop_threshold = 1;
    const char *problem;
    FILE *in = fmemopen(file, length, "r");
    struct report *report = replay_recording(
        in, (struct fold_options){policy, .cuts.steps = size % 2, .lines = true}, &problem);
    fclose(in);
    if (report)
        judge_and_render(report, policy);
    report_free(report);
    arena_free(policy->memory);
    return 0;
}
