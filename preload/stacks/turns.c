/* The shared loops and frames are asked from the outside in, and the first sign counts. An iterator
 * that can be read is the last word on its loop. Other loops show a turn by their variables, or are
 * given it when something beneath them has begun again that no nearer loop explains. */
#include "stacks/turns.h"

#define NO_LOOP UINT32_MAX

enum sign {
    SIGN_NONE,
    SIGN_SAME_TURN,
    SIGN_NEXT_TURN,
    SIGN_ENTERED_ANEW
};

static bool has_moved(const struct trail *trail, const struct trail_loop *loop)
{
    return trail->moved_from && loop->frame + 1 == trail->shared_frames;
}

static const struct spot *spot_now(const struct trail *trail, const struct trail_loop *loop)
{
    return trail->frames[loop->frame].is.spot;
}

static const struct spot *spot_before(const struct trail *trail, const struct trail_loop *loop)
{
    return has_moved(trail, loop) ? trail->moved_from : spot_now(trail, loop);
}

static bool is_at(const struct spot *spot, const struct trail_loop *loop, enum spot_flag flag)
{
    return spot->flags & flag && spot->loop == loop->is;
}

static enum sign sign_of_progress(const struct progress *before, const struct progress *now)
{
    if (now->identity != before->identity || now->stage < before->stage ||
        (now->stage == before->stage && now->count < before->count))
        return SIGN_ENTERED_ANEW;
    return now->stage != before->stage || now->count != before->count ||
                   now->detail != before->detail
               ? SIGN_NEXT_TURN
               : SIGN_SAME_TURN;
}

static enum sign sign_of_variables(const struct trail *trail, uint32_t index)
{
    const struct trail_loop *loop = &trail->loops[index];
    const struct testimony *before = &loop->before.testimony, *now = &loop->now.testimony;
    const struct progress *was = &loop->before.progress, *is = &loop->now.progress;
    if (was->stage && is->stage && was->detail != is->detail)
        return SIGN_NEXT_TURN;
    if (!before->given || !now->given)
        return SIGN_NONE;
    /* Moving on through the body changes the others too, unless it stayed in an inner loop. */
    bool stayed = !has_moved(trail, loop) || index + 1 < trail->shared_loops;
    if (before->items != now->items || (stayed && before->others != now->others))
        return SIGN_NEXT_TURN;
    return loop->items_changed || (stayed && loop->is->counts) ? SIGN_SAME_TURN : SIGN_NONE;
}

static ALWAYS_INLINE enum sign sign_of(const struct trail *trail, uint32_t index)
{
    const struct trail_loop *loop = &trail->loops[index];
    bool exact = loop->before.progress.exact && loop->now.progress.exact;
    enum sign sign = exact ? sign_of_progress(&loop->before.progress, &loop->now.progress)
                           : sign_of_variables(trail, index);
    const struct spot *before = spot_before(trail, loop), *now = spot_now(trail, loop);
    if (LIKELY(!((before->flags | now->flags) & (SPOT_FETCHES | SPOT_TESTS))) ||
        sign == SIGN_ENTERED_ANEW)
        return sign;
    /* A turn begins with the fetching of its item. */
    bool fetched = is_at(before, loop, SPOT_FETCHES), fetches = is_at(now, loop, SPOT_FETCHES);
    if (fetched != fetches)
        return fetches ? SIGN_NEXT_TURN : SIGN_SAME_TURN;
    if (loop->turn_awaits_body && !is_at(now, loop, SPOT_TESTS))
        return SIGN_NEXT_TURN;
    return fetches && sign == SIGN_SAME_TURN ? SIGN_NONE : sign;
}

static struct renewal next_turn(uint32_t loop)
{
    return (struct renewal){RENEWED_TURN, loop, loop + 1};
}

/* `frame` has gone back, or entered a loop anew. `unsure` may have turned without a sign. */
static struct renewal explain(const struct trail *trail, uint32_t frame, uint32_t unsure,
                              uint32_t settled)
{
    if (unsure != NO_LOOP) {
        uint32_t holder = trail->loops[unsure].frame;
        /* A loop that is known to be in the middle of its turns has not been entered anew. */
        bool between =
            settled != NO_LOOP && settled > unsure && trail->loops[settled].frame < frame;
        if (holder == frame || (!between && trail->frames[frame - 1].last_map <= holder))
            return next_turn(unsure);
    }
    if (frame > 0)
        return (struct renewal){RENEWED_CALL, frame - 1, trail->frames[frame - 1].loops_end};
    return (struct renewal){trail->frames[0].loops_end ? RENEWED_LOOP : RENEWED_CALL, 0, 0};
}

static bool has_gone_back(const struct trail *trail)
{
    /* From a loop that it has left, it could get to all that the loop's head leads to. */
    return trail->moved_from &&
           spot_is_behind(trail->frames[trail->shared_frames - 1].is.spot,
                          trail->loop_left ? trail->loop_left->head : trail->moved_from);
}

static struct renewal decide(const struct trail *trail)
{
    uint32_t unsure = NO_LOOP, settled = NO_LOOP;
    for (uint32_t i = 0; i < trail->shared_loops && trail->loops[i].frame < trail->other_call;
         i++) {
        switch (trail->loops[i].at_rest ? SIGN_SAME_TURN : sign_of(trail, i)) {
        case SIGN_NEXT_TURN:
            return next_turn(i);
        case SIGN_ENTERED_ANEW:
            return explain(trail, trail->loops[i].frame, unsure, settled);
        case SIGN_SAME_TURN:
            settled = trail->loops[i].turned ? i : settled;
            break;
        default:
            unsure = i;
        }
    }
    if (trail->other_call < trail->shared_frames)
        return explain(trail, trail->other_call, unsure, settled);
    if (has_gone_back(trail))
        return explain(trail, trail->shared_frames - 1, unsure, settled);
    return (struct renewal){RENEWED_NOTHING, 0, trail->shared_loops};
}

static bool is_gone(const struct trail *trail, struct iterators *iterators, uint32_t index)
{
    const struct trail_loop *loop = &trail->loops[index];
    if (LIKELY(!loop->is->outer))
        return false;
    const struct trail_frame *callee =
        loop->frame + 1 < trail->frame_count ? &trail->frames[loop->frame + 1] : NULL;
    struct running_loop outer = trail_running(trail, &loop[-1]);
    return loop[-1].is_gone || iterators_is_ending(iterators, &outer, callee ? callee->live : NULL,
                                                   callee ? callee->is.code : NULL);
}

/* Its frame neither is nor was at the loop's head, where more than the iterator tells a turn. */
static ALWAYS_INLINE bool is_in_body(const struct trail *trail, const struct trail_loop *loop)
{
    unsigned flags = trail->frames[loop->frame].is.flags;
    return has_moved(trail, loop)
               ? !((flags | trail->moved_from->flags) & (SPOT_FETCHES | SPOT_TESTS))
               : !(flags & SPOT_FETCHES);
}

/* Variables in a dict are slow to read, and seldom tell more than the rest. So they are left as
 * they were while their frame stands still. Returns the innermost such loop, or NO_LOOP. */
static uint32_t sight_loops(struct trail *trail, struct iterators *iterators)
{
    uint32_t unread = NO_LOOP;
    for (uint32_t i = 0; i < trail->loop_count; i++) {
        struct trail_loop *loop = &trail->loops[i];
        struct running_loop running = trail_running(trail, loop);
        loop->unread = false;
        loop->is_gone = is_gone(trail, iterators, i);
        if (UNLIKELY(loop->is_gone)) {
            loop->at_rest = true;
            if (i >= trail->shared_loops)
                loop->now = (struct sighting){0};
            loop->bookmark.iterator = NULL;
            continue;
        }
        loop->at_rest =
            i < trail->shared_loops && is_in_body(trail, loop) &&
            iterators_at_rest(&iterators->reader->python, &loop->bookmark, running.frame);
        if (loop->at_rest)
            continue;
        loop->before = loop->now;
        iterators_progress(iterators, &running, &loop->now.progress, &loop->bookmark);
        if (loop->now.progress.exact) {
            loop->now.testimony.given = false;
        } else if (loop->is->in_dict && i < trail->shared_loops && !has_moved(trail, loop)) {
            loop->unread = true;
            unread = i;
        } else {
            witnesses_read(&iterators->reader->python, loop->is, running.frame,
                           &loop->now.testimony);
        }
    }
    return unread;
}

/* Whether what was found would stand, whatever the unread variables hold. */
static bool stands(const struct trail *trail, struct renewal renewal, uint32_t unread)
{
    if (renewal.kind == RENEWED_NOTHING)
        return trail->moved_from || trail->shared_frames < trail->frame_count;
    return renewal.kind == RENEWED_TURN && renewal.index > unread &&
           trail->loops[renewal.index].now.progress.exact;
}

static void read_the_rest(struct trail *trail, const struct cpython *python)
{
    for (uint32_t i = 0; i < trail->shared_loops; i++) {
        struct trail_loop *loop = &trail->loops[i];
        if (loop->unread)
            witnesses_read(python, loop->is, trail->frames[loop->frame].live, &loop->now.testimony);
    }
}

/* From 3.14 a `while` loop goes back to its condition once more than to its body. */
static struct renewal note_turn(struct trail *trail, struct renewal renewal)
{
    struct trail_loop *loop = &trail->loops[renewal.index];
    const struct testimony *before = &loop->before.testimony, *now = &loop->now.testimony;
    loop->turned = true;
    loop->items_changed |= before->given && now->given && before->items != now->items;
    if (!is_at(spot_now(trail, loop), loop, SPOT_TESTS)) {
        loop->turn_awaits_body = false;
    } else if (!loop->turn_awaits_body) {
        loop->turn_awaits_body = true;
        renewal.kind = RENEWED_NOTHING;
    }
    return renewal;
}

struct renewal turns_find(struct trail *trail, struct iterators *iterators)
{
    uint32_t unread = sight_loops(trail, iterators);
    struct renewal renewal = decide(trail);
    if (UNLIKELY(unread != NO_LOOP) && !stands(trail, renewal, unread)) {
        read_the_rest(trail, &iterators->reader->python);
        renewal = decide(trail);
    }
    for (uint32_t i = renewal.loops_kept; i < trail->loop_count; i++) {
        struct trail_loop *loop = &trail->loops[i];
        loop->turned = loop->items_changed = loop->turn_awaits_body = false;
    }
    return renewal.kind == RENEWED_TURN ? note_turn(trail, renewal) : renewal;
}
