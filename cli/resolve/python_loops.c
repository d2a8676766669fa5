/* Runs one turn on symbols, in the order of the source, and notes what it reads and writes. A
 * "cell" is a variable, or an attribute or an element of a cell, and is known by a hash. */
#include "resolve/resolver.h"

#include "util/tokens.h"

enum {
    MAX_DEPTH = 256,
    MAX_TERMS = 4
};

static const char parameter_names[] =
    "*parameters* *params *params_* param_list *grads *gradients "
    "state_dict *_state_dict buffers *_buffers exp_avgs trainable_variables";
static const char parameter_items[] = "param *_param parameter grad";
static const char calling_methods[] = "forward __call__ apply";
static const char calling_functions[] = "*checkpoint* remat functional_call partial call_* run_*";
static const char module_names[] = "*layer *layers *block *blocks blk *module stage expert experts";
static const char growing_methods[] = "append appendleft extend insert [a-z]*[a-z0-9]_";
static const char taking_methods[] = "pop popleft popitem";
static const char shape_attributes[] = "shape size dtype device ndim dim numel is_cuda new_*";
static const char summing_functions[] = "max min maximum minimum";
static const char clock_functions[] =
    "time time_ns perf_counter* monotonic* process_time* *timer now clock";
static const char telling_functions[] =
    "print format write str log info debug add_scalar* set_description* set_postfix* append";

struct cell {
    uint64_t hash;
    struct cell *container;
    bool is_element;
    bool varies;  /* it is, or lies in, an element that the loop's item chooses */
    bool written; /* so far in this turn */
    bool holds_item;
    bool is_item, is_counter;
    bool read_before_written; /* so it came from the last turn, if that wrote it */
    bool grown;               /* in place, as a list or a sum is */
    bool has_written_element;
    int writes, counts; /* the second, of those that add a constant */
    int reads;          /* but for those that only add to it */
    int whole_reads;    /* of those, the ones that are not on the way to a part of it */
    UT_hash_handle hh;
};

struct value {
    enum {
        VALUE_OTHER,
        VALUE_NULL,
        VALUE_CONSTANT,
        VALUE_NEXT, /* the item, or a part that was unpacked, before it has a name */
    } kind;
    uint64_t hash;
    struct cell *cell;
    const char *name, *owner_name; /* the last two names of a.b.c; an element has its container's */
    bool from_item, is_attribute;
    bool is_result;                /* of a call */
    const char *repeats;           /* the function, if that call is the same in each turn */
    struct cell *terms[MAX_TERMS]; /* it is a sum of these, and of others */
    bool is_copied;
};

struct turn {
    const struct loop_step *first, *end;
    const char *names; /* followed by a NUL */
    size_t name_bytes;
    struct cell *cells;
    struct value stack[MAX_DEPTH + 2];
    bool reads_item, picks_by_item;
    bool tested_item; /* so what follows may be for a few turns only, as a plot of every tenth */
    int clock_reads;
    struct python_loop is;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL + 1;
    return hash ^ hash >> 31;
}

static uint64_t hash_of_name(uint64_t hash, const char *name)
{
    while (*name)
        hash = mix(hash, (unsigned char)*name++);
    return mix(hash, 0);
}

static const char *name_of(const struct turn *turn, const struct loop_step *step)
{
    return step->operand < turn->name_bytes ? turn->names + step->operand : "";
}

static struct cell *cell_at(struct turn *turn, struct cell *container, uint64_t hash)
{
    struct cell *cell;
    hash = mix(container ? container->hash : 0, hash);
    HASH_FIND(hh, turn->cells, &hash, sizeof hash, cell);
    if (!cell) {
        cell = must_calloc(1, sizeof *cell);
        *cell = (struct cell){hash, container, .varies = container && container->varies};
        HASH_ADD(hh, turn->cells, hash, sizeof hash, cell);
    }
    return cell;
}

static struct cell *named_cell(struct turn *turn, struct cell *container, const char *name)
{
    return cell_at(turn, container, hash_of_name(0, name));
}

static struct cell *element_of(struct turn *turn, struct cell *container, struct value index)
{
    if (!container)
        return NULL;
    struct cell *cell = cell_at(turn, container, index.hash);
    cell->is_element = true;
    cell->varies |= index.from_item;
    return cell;
}

static bool is_from_this_turn(const struct cell *cell)
{
    while (cell && !cell->written)
        cell = cell->container;
    return cell != NULL;
}

static struct value read_cell(struct cell *cell, struct value value)
{
    value.cell = cell;
    if (!cell)
        return value;
    cell->read_before_written |= !is_from_this_turn(cell);
    cell->reads++;
    cell->whole_reads++;
    if (cell->container)
        cell->container->whole_reads--;
    value.hash = cell->hash;
    value.from_item |= cell->holds_item;
    value.terms[0] = cell;
    return value;
}

static void unread(struct cell *cell)
{
    cell->reads--;
    cell->whole_reads--;
}

static void write_cell(struct cell *cell, struct value value)
{
    if (!cell)
        return;
    for (size_t i = 0; i < MAX_TERMS && !value.cell; i++) {
        if (value.terms[i] == cell) {
            unread(cell);
            break;
        }
    }
    if (cell->is_element && !is_from_this_turn(cell->container))
        cell->container->has_written_element |= cell->varies && !cell->container->varies;
    cell->written = true;
    cell->writes++;
    cell->holds_item = value.from_item || cell->is_counter;
}

static struct value computed(const struct value *inputs, size_t count)
{
    struct value value = {.hash = count};
    for (size_t i = 0; i < count; i++) {
        value.hash = mix(value.hash, inputs[i].hash);
        value.from_item |= inputs[i].from_item;
    }
    return value;
}

static struct value summed(const struct value *inputs, size_t count)
{
    struct value value = computed(inputs, count);
    size_t terms = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < MAX_TERMS && terms < MAX_TERMS && inputs[i].terms[j]; j++)
            value.terms[terms++] = inputs[i].terms[j];
    }
    return value;
}

static void store_variable(struct turn *turn, const char *name, struct value value)
{
    struct cell *cell = named_cell(turn, NULL, name);
    write_cell(cell, value);
    if (value.kind != VALUE_NEXT)
        return;
    cell->is_item = true;
    if (globs_match(parameter_items, name))
        turn->is.traits |= LOOP_OVER_PARAMETERS;
}

static struct value load_attribute(struct turn *turn, struct value owner, const char *name)
{
    if (owner.cell && owner.cell->is_item && strcmp(name, "grad") == 0)
        turn->is.traits |= LOOP_OVER_PARAMETERS;
    struct value value = {.hash = hash_of_name(owner.hash, name),
                          .name = name,
                          .owner_name = owner.name,
                          .from_item = owner.from_item,
                          .is_attribute = true};
    if (owner.cell && globs_match(shape_attributes, name)) {
        turn->reads_item |= owner.cell->is_item;
        unread(owner.cell);
        return value;
    }
    return read_cell(owner.cell ? named_cell(turn, owner.cell, name) : NULL, value);
}

static struct value load_item(struct turn *turn, const struct value *inputs, size_t count)
{
    struct value value = computed(inputs, count);
    value.name = inputs[0].name;
    turn->picks_by_item |= value.from_item;
    /* kernel[grid](...) is one kernel, whatever the grid. */
    if (value.name && strstr(value.name, "kernel"))
        value.from_item = inputs[0].from_item;
    return read_cell(element_of(turn, inputs[0].cell, computed(inputs + 1, count - 1)), value);
}

static bool is_chosen_code(const struct value *value)
{
    return value->from_item && (!value->is_attribute || globs_match(calling_methods, value->name) ||
                                globs_match(module_names, value->owner_name));
}

static void change_in_place(struct cell *method)
{
    struct cell *owner = method->container;
    if (is_from_this_turn(owner))
        return;
    owner->reads--;
    if (owner->varies && owner->is_element)
        write_cell(owner, (struct value){.from_item = true});
    else
        owner->grown = !owner->varies;
}

static bool is_same_in_each_turn(const struct value *inputs, size_t count)
{
    ARRAY_EACH (const struct value, input, inputs, count) {
        bool lasts = input->cell ? !input->from_item && !is_from_this_turn(input->cell)
                                 : input->kind == VALUE_CONSTANT || input->kind == VALUE_NULL;
        if (!lasts)
            return false;
    }
    return true;
}

static void note_effect(struct turn *turn, const char *function)
{
    size_t used = strlen(turn->is.effects);
    if (used + strlen(function) + 1 < sizeof turn->is.effects)
        snprintf(turn->is.effects + used, sizeof turn->is.effects - used, "%s ", function);
}

static struct value call(struct turn *turn, const struct value *inputs, size_t count)
{
    const struct value *end = inputs + count, *callee = inputs;
    while (callee + 1 < end && callee->kind == VALUE_NULL)
        callee++;
    const struct value *first = callee + 1;
    while (first < end && first->kind == VALUE_NULL)
        first++;
    const char *name = callee->name ? callee->name : "";

    if (is_chosen_code(callee) ||
        (first < end && globs_match(calling_functions, name) && is_chosen_code(first)))
        turn->is.traits |= LOOP_CALLS_ITS_ITEM;
    turn->clock_reads += first == end && globs_match(clock_functions, name);
    turn->picks_by_item |= computed(inputs, count).from_item && !turn->tested_item &&
                           !globs_match(telling_functions, name);
    if (first < end && first->cell && strcmp(name, "len") == 0 && !first->cell->is_item)
        unread(first->cell);
    if (callee->is_attribute && callee->cell && globs_match(growing_methods, name) &&
        !frameworks_roles(OF_NAMESPACE, callee->owner_name))
        change_in_place(callee->cell);
    struct value result =
        globs_match(summing_functions, name) ? summed(inputs, count) : computed(inputs, count);
    result.is_result = true;
    /* `while work: row = work.pop()` goes over its items as a `for` does. */
    if (callee->is_attribute && callee->cell && !is_from_this_turn(callee->cell) &&
        globs_match(taking_methods, name)) {
        result.kind = VALUE_NEXT;
        result.from_item = true;
    }
    result.repeats = is_same_in_each_turn(inputs, count) ? callee->name : NULL;
    return result;
}

static struct value compare(const struct value *inputs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (inputs[i].cell && inputs[i].cell->is_counter)
            unread(inputs[i].cell);
        else if (inputs[i].cell)
            inputs[i].cell->whole_reads--; /* `key in cache` takes no element out of it */
    }
    return computed(inputs, count);
}

static void store_into(struct turn *turn, const struct loop_step *step, struct value *inputs,
                       size_t count)
{
    struct cell *container = inputs[1].cell;
    if (!container)
        return;
    turn->reads_item |= container->is_item;
    turn->picks_by_item |= step->kind == STEP_STORE_ITEM && inputs[0].from_item;
    /* After `a.b += c` the container has been loaded once, and used for a part already. */
    if (!inputs[1].is_copied)
        unread(container);
    write_cell(step->kind == STEP_STORE_ATTRIBUTE
                   ? named_cell(turn, container, name_of(turn, step))
                   : element_of(turn, container, computed(inputs + 2, count - 2)),
               inputs[0]);
}

/* Steps that only move values about. `top` is one past the last. */
static void shuffle(const struct loop_step *step, struct value *top)
{
    if (step->operand == 0 || step->operand > step->depth)
        return;
    struct value *other = top - step->operand, last = top[-1];
    if (step->kind == STEP_COPY) {
        for (int i = 0; i < step->effect && i < 2; i++) {
            other[i].is_copied = true;
            top[i] = other[i];
        }
        return;
    }
    if (step->kind == STEP_SWAP)
        top[-1] = *other;
    else
        memmove(other + 1, other, (step->operand - 1) * sizeof *other);
    *other = last;
}

/* What a step gives, if anything. */
static struct value result_of(struct turn *turn, const struct loop_step *step, struct value *inputs,
                              size_t count)
{
    const char *name = name_of(turn, step);
    switch (step->kind) {
    case STEP_CONSTANT:
        return (struct value){VALUE_CONSTANT, .hash = step->operand};
    case STEP_NULL:
        return (struct value){.kind = VALUE_NULL};
    case STEP_LOAD:
        return read_cell(named_cell(turn, NULL, name), (struct value){.name = name});
    case STEP_STORE:
        store_variable(turn, name, inputs[0]);
        break;
    case STEP_LOAD_ATTRIBUTE:
        return load_attribute(turn, inputs[0], name);
    case STEP_LOAD_ITEM:
        return load_item(turn, inputs, count);
    case STEP_STORE_ATTRIBUTE:
    case STEP_STORE_ITEM:
        store_into(turn, step, inputs, count);
        break;
    case STEP_ADD:
        return summed(inputs, count);
    case STEP_DISCARD: /* as `if` does */
        if (count && inputs[0].repeats)
            note_effect(turn, inputs[0].repeats);
        turn->tested_item |= count && inputs[0].from_item && !inputs[0].is_result;
        return compare(inputs, count);
    case STEP_COMPARE:
        return compare(inputs, count);
    case STEP_CALL:
        return call(turn, inputs, count);
    case STEP_NEXT:
        if (step == turn->first)
            return (struct value){VALUE_NEXT, .from_item = true};
        /* An inner loop's. The operand says where its iterator is. */
        if (step->operand <= step->depth)
            return computed(inputs - step->operand, 1);
        break;
    case STEP_UNPACK:
        return (struct value){inputs[0].kind == VALUE_NEXT ? VALUE_NEXT : VALUE_OTHER,
                              .from_item = inputs[0].from_item};
    default:
        return computed(inputs, count);
    }
    return (struct value){0};
}

static void take_step(struct turn *turn, const struct loop_step *step)
{
    /* A step takes a fixed number of values, or else as many as its effect on the stack shows. */
    static const struct {
        uint8_t least_inputs;
        bool is_fixed, gives_nothing;
    } kinds[STEP_KINDS] = {[STEP_CONSTANT] = {0, .is_fixed = true},
                           [STEP_NULL] = {0, .is_fixed = true},
                           [STEP_LOAD] = {0, .is_fixed = true},
                           [STEP_NEXT] = {0, .is_fixed = true},
                           [STEP_LOAD_ATTRIBUTE] = {1, .is_fixed = true},
                           [STEP_UNPACK] = {1, .is_fixed = true},
                           [STEP_DISCARD] = {0, .gives_nothing = true},
                           [STEP_STORE] = {1, .gives_nothing = true},
                           [STEP_STORE_ATTRIBUTE] = {2, .gives_nothing = true},
                           [STEP_STORE_ITEM] = {3, .gives_nothing = true},
                           [STEP_LOAD_ITEM] = {.least_inputs = 2},
                           [STEP_CALL] = {.least_inputs = 1}};
    if (step->kind >= STEP_KINDS || step->depth > MAX_DEPTH ||
        step->depth + step->effect > MAX_DEPTH)
        return;
    if (step->kind >= STEP_COPY) {
        shuffle(step, turn->stack + step->depth);
        return;
    }
    int least = kinds[step->kind].least_inputs;
    int count =
        kinds[step->kind].is_fixed ? least : !kinds[step->kind].gives_nothing - step->effect;
    count = count < 0 ? 0 : count;
    if (count > step->depth)
        return;
    struct value *inputs = turn->stack + step->depth - count;
    struct value result = count < least ? (struct value){0} : result_of(turn, step, inputs, count);
    for (int i = 0; i < count + step->effect; i++)
        inputs[i] =
            i == 0 || step->kind == STEP_UNPACK ? result : (struct value){.kind = VALUE_NULL};
}

/* `i += 1` needs nothing that the last turn computed: it is the loop's variable by other means. */
static void find_counters(struct turn *turn)
{
    for (const struct loop_step *step = turn->first; turn->end - step > 3; step++) {
        if (step[0].kind == STEP_LOAD && step[1].kind == STEP_CONSTANT &&
            step[2].kind == STEP_ADD && step[3].kind == STEP_STORE &&
            strcmp(name_of(turn, step), name_of(turn, step + 3)) == 0) {
            struct cell *cell = named_cell(turn, NULL, name_of(turn, step));
            cell->is_counter = cell->holds_item = true;
            cell->counts++;
        }
    }
}

static bool carries(const struct cell *cell)
{
    const struct cell *container = cell->container;
    if (cell->is_item || (cell->is_counter && cell->writes == cell->counts))
        return false;
    /* u[t + 1] = f(u[t]), but not x[i] = f(x[i]). */
    if (cell->is_element && cell->read_before_written && !cell->written &&
        container->has_written_element)
        return true;
    if (cell->has_written_element && cell->whole_reads > 0)
        return true;
    return !cell->varies && cell->read_before_written && cell->reads > 0 &&
           (cell->written || cell->grown);
}

bool python_loop_read(const struct loop_code_event *event, struct python_loop *loop)
{
    const struct loop_step *steps = (const struct loop_step *)(event + 1), *step = steps;
    size_t code_bytes = sizeof *event + event->step_count * sizeof *steps;
    if (code_bytes > event->head.bytes || event->first_of_turn > event->step_count)
        return false;
    AUTO_FREE struct turn *turn = must_calloc(1, sizeof *turn);
    *turn = (struct turn){steps + event->first_of_turn, steps + event->step_count,
                          (const char *)event + code_bytes,
                          .name_bytes = event->head.bytes - code_bytes};
    for (; step < turn->first; step++) {
        if ((step->kind == STEP_LOAD || step->kind == STEP_LOAD_ATTRIBUTE) &&
            globs_match(parameter_names, name_of(turn, step)))
            turn->is.traits |= LOOP_OVER_PARAMETERS;
    }
    find_counters(turn);
    for (; step < turn->end; step++)
        take_step(turn, step);

    bool is_for = turn->first < turn->end && turn->first->kind == STEP_NEXT;
    for (const struct cell *cell = turn->cells; cell; cell = cell->hh.next) {
        if (carries(cell))
            turn->is.traits |=
                LOOP_CARRIES | (cell->container && !cell->is_element ? LOOP_CARRIES_STATE : 0);
        else if (!cell->is_counter && (cell->grown || cell->has_written_element ||
                                       (cell->written && cell->read_before_written)))
            turn->is.traits |= LOOP_COLLECTS;
        turn->reads_item |= (cell->is_item || (!is_for && cell->is_counter)) && cell->reads > 0;
    }
    HASH_RELEASE(turn->cells, free);
    bool ignores =
        !turn->reads_item || (!is_for && !turn->picks_by_item && !(turn->is.traits & LOOP_CARRIES));
    turn->is.traits |= (ignores ? LOOP_IGNORES_ITS_ITEM : 0) | (is_for ? 0 : LOOP_IS_WHILE) |
                       (turn->picks_by_item ? 0 : LOOP_ONLY_COUNTS) |
                       (turn->clock_reads > 1 ? LOOP_READS_CLOCK : 0);
    *loop = turn->is;
    return true;
}
