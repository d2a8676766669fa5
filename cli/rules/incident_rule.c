/* Judges what went wrong on the GPU, whatever the program made of it.
 *
 * cuda-error       A kernel faulted, or CUDA refused a launch, copy or memset. The work that was
 *                  counted is then not the program's work, so the run cannot pass.
 * escapes-capture  Work ran beside a capture and not in it, and the graph was launched. It ran
 *                  once, and each replay lacks it: a wrong result with no error, so it fails.
 * capture-broken   A call invalidated a capture. The program may fall back, so it only warns.
 * graph-unused     A graph was built, and its kernels were then launched one by one. */
#include "rules/rule.h"
#include "util/array.h"
#include "words/phrases.h"

static const char *error_of(struct report *report, const struct incident *incident)
{
    const char *error = incident->error ? incident->error : "an error";
    return incident->description ? report_format(report, "%s (%s)", incident->description, error)
                                 : error;
}

/* "cuMemcpyHtoD" for "cuMemcpyHtoD_v2_ptds". */
static const char *function_of(struct report *report, const struct incident *incident)
{
    const char *name = incident->function ? incident->function : "a call";
    name += strspn(name, "_");
    return report_format(report, "%.*s", (int)strcspn(name, "_"), name);
}

static struct finding *add(struct report *report, struct findings *list, const char *code,
                           const struct incident *incident, const char *message, const char *advice)
{
    struct finding *finding = report_add_finding(report, list, code, "%s", message);
    finding->site = incident->site;
    finding->rank = incident->rank;
    finding->has_actual = true;
    finding->actual = incident->count;
    struct culprit *culprit =
        ARENA_APPEND(report->memory, finding->culprits, finding->culprit_count);
    *culprit = (struct culprit){
        .what = incident->work ? incident->work : "", .advice = advice, .stack = incident->stack};
    if (incident->site)
        *ARENA_APPEND(report->memory, culprit->sites, culprit->site_count) = incident->site;
    return finding;
}

static void judge_fault(struct judging *judging, const struct incident *fault)
{
    struct report *report = judging->report;
    struct finding *finding =
        add(report, &judging->doubts, "cuda-error", fault,
            report_format(report, "a kernel faulted: %s", error_of(report, fault)), NULL);
    if (fault->work)
        report_add_detail(report, finding,
                          fault->is_exact ? "It was %s."
                                          : "The last launch before that showed was %s.",
                          fault->work);
    if (fault->count)
        report_add_detail(report, finding, "%s failed; the first was %s%s%s.",
                          phrase_amount(report->memory, fault->count, "call", "calls"),
                          function_of(report, fault), fault->other ? ", at " : "",
                          fault->other ? phrase_place(report->memory, fault->other) : "");
    else
        report_add_detail(report, finding, "No call reported it: the program never waited.");
    report_add_detail(
        report, finding,
        fault->is_exact
            ? "compute-sanitizer shows where in the kernel."
            : "It may have been an earlier kernel: run with CUDA_LAUNCH_BLOCKING=1 to be sure.");
    struct culprit *culprit = finding->culprits;
    if (fault->other && fault->other != fault->site)
        *ARENA_APPEND(report->memory, culprit->sites, culprit->site_count) = fault->other;
}

static void judge_refusal(struct judging *judging, const struct incident *refusal)
{
    struct report *report = judging->report;
    const char *function = function_of(report, refusal);
    const char *what = refusal->work ? report_format(report, "the launch of %s", refusal->work)
                       : !refusal->function         ? "a launch or a copy"
                       : strstr(function, "Launch") ? "a launch"
                       : strstr(function, "Memset") ? "a memset"
                                                    : "a copy";
    const char *advice =
        !refusal->function
            ? "Check the result of each copy, and cudaGetLastError() after each launch."
        : refusal->shape
            ? "Check the launch against the GPU's limits, and call cudaGetLastError() after it."
        : refusal->work ? "Build it for this GPU, as with nvcc -arch=native."
                        : "Check the call's arguments, and its result.";
    struct finding *finding =
        add(report, &judging->doubts, "cuda-error", refusal,
            report_format(report, "CUDA refused %s: %s", what, error_of(report, refusal)), NULL);
    if (refusal->function)
        report_add_detail(report, finding, "%s of %s failed, so that work never ran.",
                          phrase_amount(report->memory, refusal->count, "call", "calls"), function);
    else
        report_add_detail(report, finding,
                          "The runtime still held this error at the exit. It never "
                          "reached the driver, so its line is not known.");
    if (refusal->shape)
        report_add_detail(report, finding, "It asked for %s.", refusal->shape);
    report_add_detail(report, finding, "%s", advice);
}

static void say_where_it_began(struct report *report, struct finding *finding,
                               const struct incident *incident)
{
    if (incident->other)
        report_add_detail(report, finding, "The capture began at %s.",
                          phrase_place(report->memory, incident->other));
}

static void judge_escape(struct judging *judging, const struct incident *escape)
{
    static const char pass_it[] = "Pass the current stream, the one being captured, to this "
                                  "launch, or to the library that makes it.";
    static const struct {
        const char *where, *remedy;
    } streams[STREAM_KINDS] = {
        [STREAM_CREATED] = {"on a stream that had not joined the capture",
                            "Join the side stream: have it wait for the capturing stream before "
                            "this work, and that one wait for it afterwards. Or use the capturing "
                            "stream."},
        [STREAM_LEGACY] = {"on the default stream", pass_it},
        [STREAM_PER_THREAD] = {"on the thread's default stream", pass_it},
        [STREAM_NONE] = {"through a call that takes no stream",
                         "Use the call's Async form on the current stream, or move it before the "
                         "capture if it is to run only once."}};
    struct report *report = judging->report;
    struct finding *finding =
        add(report, &judging->failures, "escapes-capture", escape,
            report_format(report, "a CUDA graph lacks %s, so its replays give wrong results",
                          escape->work ? escape->work : "some work"),
            streams[escape->stream].remedy);
    report_add_detail(report, finding, "It ran once, %s, and %s went without it.",
                      streams[escape->stream].where,
                      phrase_amount(report->memory, escape->count, "replay", "replays"));
    say_where_it_began(report, finding, escape);
}

static const char *remedy_for_break(const struct incident *broken, const char *function)
{
    static const char *const remedies[][2] = {
        {"UNJOINED",
         "Have the capturing stream wait for each side stream before the capture ends."},
        {"IMPLICIT", "Pass the current stream here, in place of the default one."},
        {"INVALID_VALUE", "Mend the call's arguments: a call that fails ends the capture."},
        {"ISOLATION", "Wait for that event before the capture begins."},
        {"INVALIDATED",
         "This call only reported it. To see the cause, run with CUDA_LOG_FILE=stderr."},
        {"StreamBegin",
         "Capture on a stream that you created: the default one cannot be captured."},
        {"Synchronize",
         "A capture runs nothing, so there is nothing to wait for or read. Move this "
         "out of the capture."},
        {"Mem", "Allocate, free and copy to or from the host before the capture, or use the Async "
                "forms on its stream."}};
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (strstr(function, remedies[i][0]) ||
            (broken->error && strstr(broken->error, remedies[i][0])))
            return remedies[i][1];
    return "Move this call out of the capture. A run before it gets one-time set-up out of the "
           "way.";
}

static void judge_break(struct judging *judging, const struct incident *broken)
{
    struct report *report = judging->report;
    const char *function = function_of(report, broken);
    bool only_reports = broken->error && strstr(broken->error, "INVALIDATED");
    struct finding *finding =
        add(report, &report->warnings, "capture-broken", broken,
            only_reports ? "a stream capture was broken by a call before this one"
                         : report_format(report, "%s broke a stream capture: %s", function,
                                         error_of(report, broken)),
            remedy_for_break(broken, function));
    say_where_it_began(report, finding, broken);
}

static void judge_unused(struct judging *judging, const struct incident *unused)
{
    struct report *report = judging->report;
    struct finding *finding = add(
        report, &report->warnings, "graph-unused", unused,
        report_format(report,
                      "a CUDA graph was built, yet its kernels were launched one by one, %s over",
                      phrase_amount(report->memory, unused->count, "time", "times")),
        "Find the test that chooses between the graph and this path: a shape or an address that "
        "differs from the captured one is the usual cause.");
    if (unused->other)
        report_add_detail(report, finding, "The graph was built at %s.",
                          phrase_place(report->memory, unused->other));
}

void judge_incidents(struct judging *judging)
{
    static void (*const judges[])(struct judging *,
                                  const struct incident *) = {[INCIDENT_FAULT] = judge_fault,
                                                              [INCIDENT_REFUSAL] = judge_refusal,
                                                              [INCIDENT_ESCAPE] = judge_escape,
                                                              [INCIDENT_BROKEN] = judge_break,
                                                              [INCIDENT_UNUSED] = judge_unused};
    const struct incidents *all = &judging->report->incidents;
    ARRAY_EACH (const struct incident, incident, all->items, all->count)
        judges[incident->kind](judging, incident);
}
