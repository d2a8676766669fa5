#include "observe/progress.h"

#include "protocol/futex.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SAVE_TITLE "\033[22;2t"
#define RESTORE_TITLE "\033[23;2t"

/* Other terminals may print the codes for a title as text. */
static bool has_title(const char *terminal)
{
    static const char *const families[] = {"xterm",     "tmux", "screen", "rxvt",
                                           "alacritty", "foot", NULL};
    for (const char *const *family = families; terminal && *family; family++)
        if (strncmp(terminal, *family, strlen(*family)) == 0)
            return true;
    return false;
}

static bool is_in_foreground(void)
{
    return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

struct progress progress_begin(uint64_t wanted)
{
    return (struct progress){has_title(getenv("TERM")) && isatty(STDERR_FILENO) ? wanted : 0,
                             .next_ns = monotonic_ns() + NS_PER_S};
}

void progress_show(struct progress *progress, uint64_t visits)
{
    if (!progress->wanted || visits == progress->shown || monotonic_ns() < progress->next_ns ||
        !is_in_foreground())
        return;
    dprintf(STDERR_FILENO, "%s\033]2;gpuflight: %" PRIu64 " of %" PRIu64 " visits\a",
            progress->title_saved ? "" : SAVE_TITLE, visits, progress->wanted);
    *progress = (struct progress){progress->wanted, visits, monotonic_ns() + NS_PER_S, true};
}

void progress_end(const struct progress *progress)
{
    if (progress->title_saved && is_in_foreground())
        dprintf(STDERR_FILENO, RESTORE_TITLE);
}
