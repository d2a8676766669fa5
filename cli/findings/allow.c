#include "findings/allow.h"

#include "findings/ranking.h"
#include "util/array.h"
#include "util/text.h"
#include "words/codes.h"

/* Takes the next code off a comment's list, and gives its length: 0 at the end. */
static size_t next_code(const char **list, size_t last_length)
{
    *list += last_length;
    *list += strspn(*list, ",");
    return strcspn(*list, ",");
}

static bool site_allows(const struct site *site, const char *code)
{
    const char *list = site && site->allows ? site->allows : "";
    for (size_t length = 0; (length = next_code(&list, length));)
        if (strncmp(list, code, length) == 0 && !code[length])
            return true;
    return false;
}

/* On any of its lines: a native loop has its own, and that of its busiest call. */
static bool culprit_is_allowed(const struct report *report, const struct culprit *culprit,
                               const char *code)
{
    const struct stack *node = stack_numbered(&report->places, culprit->stack);
    bool allowed = site_allows(culprit_line(report, culprit), code) ||
                   (node && site_allows(node->frame->site, code));
    for (size_t i = 0; i < culprit->site_count; i++)
        allowed |= site_allows(culprit->sites[i], code);
    return allowed;
}

/* No limit is lifted, and no doubt but that of a call which a test makes fail. */
static bool can_be_allowed(const struct finding *reason)
{
    enum failure_kind kind = ranking_kind(reason);
    return kind == FAILURE_LOOP || kind == FAILURE_OTHER || strcmp(reason->code, "cuda-error") == 0;
}

/* The finding as if it had only these culprits, so that it speaks of the first. */
static struct finding narrowed(const struct report *report, struct finding finding,
                               struct culprit *culprits, size_t count)
{
    const struct site *line = culprit_line(report, culprits);
    finding.site = line ? line : finding.site;
    finding.message = culprits->message ? culprits->message : finding.message;
    finding.rank = culprits->message ? NO_RANK : finding.rank;
    finding.actual = culprits->operations ? culprits->operations : finding.actual;
    finding.culprits = culprits;
    finding.culprit_count = count;
    return finding;
}

/* Returns whether some of it is left. */
static bool take_allowed(struct report *report, struct finding *finding)
{
    if (!finding->culprit_count && site_allows(finding->site, finding->code)) {
        report_copy_finding(report, &report->allowed, finding);
        return false;
    }
    struct culprit *left = NULL;
    size_t count = 0;
    ARRAY_EACH (struct culprit, culprit, finding->culprits, finding->culprit_count) {
        if (culprit_is_allowed(report, culprit, finding->code))
            *ARENA_APPEND(report->memory, report->allowed.items, report->allowed.count) =
                narrowed(report, *finding, culprit, 1);
        else
            *ARENA_APPEND(report->memory, left, count) = *culprit;
    }
    if (count && count < finding->culprit_count)
        *finding = narrowed(report, *finding, left, count);
    return count || !finding->culprit_count;
}

void allow_accept(struct report *report, struct findings *list, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < list->count; i++) {
        struct finding *finding = &list->items[i];
        bool can = list == &report->warnings || can_be_allowed(finding);
        if (!can || take_allowed(report, finding))
            list->items[kept++] = *finding;
    }
    list->count = kept;
}

/* Why the code accepts nothing, or NULL. */
static const char *fault_of(struct report *report, const struct codes *codes, const char *code)
{
    const struct code_entry *entry = codes_find(codes, code);
    if (!entry)
        return report_format(report, "names no code; the nearest is '%s'",
                             spelling_nearest(code, codes->names));
    bool fails = starts_with(entry->group, "Failures");
    if (starts_with(entry->group, "Warnings") ||
        can_be_allowed(&(struct finding){.code = code, .fails = fails}))
        return NULL;
    return fails ? "lifts no limit; raise the limit, or update the budget"
                 : "does nothing: a run that was not seen in full cannot pass";
}

void allow_check_comments(struct report *report)
{
    struct codes codes = {0};
    for (size_t i = 0; i < report->places.site_numbers.count; i++) {
        const struct site *site = report->places.sites[i];
        const char *list = site->allows ? site->allows : "";
        for (size_t length = 0; (length = next_code(&list, length));) {
            codes = codes.count ? codes : codes_read(report->memory);
            const char *code = report_format(report, "%.*s", (int)length, list);
            const char *fault = fault_of(report, &codes, code);
            if (fault)
                report_add_finding(report, &report->warnings, "bad-allow",
                                   "the comment allow(%s) %s", code, fault)
                    ->site = site;
        }
    }
}
