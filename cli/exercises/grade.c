/* python/gpuflight_harness/journal.py writes the journal. Nothing passes by default: a pass takes a
 * pass of each shape, the closing record, a clean exit and no doubt. */
#include "exercises/grade.h"

#include "util/files.h"
#include "util/memory.h"
#include "words/phrases.h"

static struct finding *add_reason(struct grade *grade, const char *code, const char *message)
{
    return report_add_finding(grade->report, &grade->report->reasons, code, "%s", message);
}

void grade_give_up(struct grade *grade, enum verdict verdict, const char *code, const char *message)
{
    grade->report->verdict = verdict;
    grade->report->reasons.count = 0;
    add_reason(grade, code, message);
}

/* NULL if it cannot be read. The caller frees it. */
static char *read_file(const char *path)
{
    size_t size;
    return read_regular_file(path, SIZE_MAX, &size);
}

static void point_at(struct grade *grade, struct finding *reason, long long line)
{
    if (line <= 0 || line > UINT32_MAX)
        return;
    struct arena *arena = grade->report->memory;
    struct site site = {.kind = SITE_SOURCE, .file = grade->solution, .line = (uint32_t)line};
    AUTO_FREE char *text = read_file(site.file);
    char *rest = text;
    while (rest && --line)
        strsep(&rest, "\n");
    if (rest && *rest) {
        rest += strspn(rest, " \t");
        site.source = arena_format(arena, "%.200s", strsep(&rest, "\r\n"));
    }
    reason->site = arena_copy(arena, &site, 1, sizeof site);
}

static void read_reason(struct grade *grade, json_t *item)
{
    struct finding *reason =
        add_reason(grade, grade_text_of(item, "code"), grade_text_of(item, "message"));
    reason->has_limit = reason->has_actual = json_is_integer(json_object_get(item, "limit"));
    reason->limit = (uint64_t)json_integer_value(json_object_get(item, "limit"));
    reason->actual = (uint64_t)json_integer_value(json_object_get(item, "actual"));
    point_at(grade, reason, json_integer_value(json_object_get(item, "line")));
    AUTO_FREE char *detail = must_strdup(grade_text_of(item, "detail"));
    for (char *rest = detail; rest && *rest;)
        report_add_detail(grade->report, reason, "%s", strsep(&rest, "\n"));
}

/* Fills in the shapes and the reasons, and lays all other records over `state`. False if it is
 * damaged. */
static bool read_journal(struct grade *grade, const char *scratch, json_t *state, size_t *passed)
{
    AUTO_FREE char *text = read_file(arena_format(grade->report->memory, "%s/journal", scratch));
    size_t graded = 0;
    /* A line without its end was cut short with the harness. */
    for (char *rest = text; rest && strchr(rest, '\n');) {
        json_auto_t *record = json_loads(strsep(&rest, "\n"), 0, NULL);
        const char *verdict = grade_text_of(record, "verdict");
        json_t *subject = *verdict ? json_array_get(grade->shapes, graded++) : state;
        *passed += strcmp(verdict, "pass") == 0;
        if (json_object_get(record, "code"))
            read_reason(grade, record);
        else if (json_object_update(subject, record) != 0)
            return false;
    }
    return true;
}

/* The line of the solution that was running when the harness crashed or was stopped, or 0. `frame`
 * is how a frame of the solution starts in Python's dump of its stacks. */
static long long last_line(struct arena *arena, const char *scratch, const char *frame)
{
    AUTO_FREE char *stacks = read_file(arena_format(arena, "%s/stacks", scratch));
    const char *found = stacks && *frame ? strstr(stacks, frame) : NULL;
    return found ? strtoll(found + strlen(frame), NULL, 10) : 0;
}

/* Words an end of the harness that was not clean, and gives its code; or NULL. */
static const char *bad_ending(struct arena *arena, json_t *state, const struct program *program,
                              double timeout_seconds, const char **message)
{
    const char *doing = grade_text_of(state, "doing");
    if (program->timed_out) {
        *message =
            arena_format(arena, "the limit of %g s ran out while %s", timeout_seconds, doing);
        return "timeout";
    }
    if (program->signal) {
        *message = arena_format(arena, "the process was killed by signal %d (%s) while %s",
                                program->signal, strsignal(program->signal), doing);
        return "crashed";
    }
    bool done = json_is_true(json_object_get(state, "done"));
    if (done && program->exit_code == 0)
        return NULL;
    *message =
        arena_format(arena, "the process exited with status %d while %s%s", program->exit_code,
                     doing, done ? "" : ", before the result was checked");
    return done ? "crashed" : "exited-early";
}

void grade_decide(struct grade *grade, const struct report *run, const char *scratch,
                  double timeout_seconds)
{
    struct report *report = grade->report;
    json_auto_t *state = json_pack("{ss}", "doing", "starting the harness");
    size_t passed = 0;
    bool is_sound = read_journal(grade, scratch, state, &passed);
    const char *error = grade_text_of(state, "error");
    if (*error) {
        grade_give_up(grade, strcmp(error, "not-observed") ? VERDICT_ERROR : VERDICT_INCONCLUSIVE,
                      error, grade_text_of(state, "message"));
        return;
    }
    const char *message = NULL;
    const char *ending =
        bad_ending(report->memory, state, &run->program, timeout_seconds, &message);
    if (ending && !json_is_true(json_object_get(state, "blame_solution"))) {
        bool slow = run->program.timed_out;
        const char *remedy = slow ? "raise --timeout" : "check the interpreter, or see --python";
        grade_give_up(grade, slow ? VERDICT_INCONCLUSIVE : VERDICT_ERROR,
                      slow ? ending : "harness-failed",
                      arena_format(report->memory, "%s; %s", message, remedy));
        return;
    }
    if (ending)
        point_at(grade, add_reason(grade, ending, message),
                 last_line(report->memory, scratch, grade_text_of(state, "frame")));
    /* The harness saw its own work observed before it let the solution run. A bad ending makes
     * doubts of its own, which would only distract. */
    ARRAY_EACH (const struct finding, doubt, run->doubts.items, run->doubts.count)
        if (!ending && !findings_find(&report->reasons, doubt->code))
            add_reason(grade, doubt->code, doubt->message);
    if (!is_sound || (!report->reasons.count && passed != json_array_size(grade->shapes)))
        add_reason(grade, "not-checked",
                   "the harness's record is incomplete; the solution must leave its files alone");
    report->verdict = report->reasons.count ? VERDICT_FAIL : VERDICT_PASS;
}
