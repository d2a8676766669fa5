/* Takes the ranges of NVTX's payload extension as markers. They pair with the plain calls: NCCL
 * pushes a range in the plain way, and pops it with a payload. */
#include "markers/markers.h"
#include "markers/nvtx_ranges.h"
#include "markers/nvtx_strings.h"
#include "markers/nvtx_tool.h"
#include "shim.h"

#include <string.h>

/* The extension's binary interface, since CUDA 12's headers do not have it. */
struct extension_segment {
    size_t id, slot_count;
    void **slots;
};

struct extension {
    uint16_t nvtx_version, size, module, compatibility;
    size_t segment_count;
    struct extension_segment *segments;
};

struct payload {
    uint64_t schema;
    size_t size;
    const char *bytes;
};

struct schema_entry {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t length, offset;
    const void *semantics, *reserved;
};

struct schema {
    uint64_t fields;
    const char *name;
    uint64_t type, flags;
    const struct schema_entry *entries;
    size_t entry_count, static_size, packing;
    uint64_t id;
};

enum {
    PAYLOAD_MODULE = 2,
    FIRST_COMPATIBILITY = 0x0100,
    KNOWN_SCHEMA_COMPATIBILITY = 0x0104,

    SLOT_REGISTER_SCHEMA = 0,
    SLOT_PUSH = 3,
    SLOT_POP,
    SLOT_START,
    SLOT_END,
    SLOT_COUNT,

    FIELD_ENTRIES = 1 << 4,
    FIELD_ENTRY_COUNT = 1 << 5,
    FIELD_PACKING = 1 << 7,
    FIELD_ID = 1 << 8,

    ENTRY_POINTER = 1 << 1,
    ENTRY_RELATIVE = 3 << 2,
    ENTRY_ARRAY = 7 << 4,
    ENTRY_ARRAY_FIXED = 1 << 4,
    ENTRY_ARRAY_TERMINATED = 2 << 4,
    ENTRY_MESSAGE = 1 << 10,

    TYPE_STRING = 75,
    TYPE_UTF8_STRING,
    TYPE_REGISTERED_STRING = 80
};

static void *_Atomic other_tool[SLOT_COUNT];

#define FORWARD(slot, hook, otherwise, ...)                                                        \
    (other_tool[slot] ? ((__typeof__(&(hook)))other_tool[slot])(__VA_ARGS__) : (otherwise))

enum message_form {
    MESSAGE_ABSENT,
    MESSAGE_POINTER,
    MESSAGE_REGISTERED,
    MESSAGE_EMBEDDED
};

/* Where the payloads of a schema hold a range's name. */
union message_place {
    struct {
        uint32_t offset;
        uint16_t form;
        uint16_t length; /* of an embedded one, at most */
    };
    uint64_t word;
};

static bool is_string(const struct schema_entry *entry)
{
    return entry->type == TYPE_STRING || entry->type == TYPE_UTF8_STRING;
}

static bool is_embedded_string(const struct schema_entry *entry)
{
    return is_string(entry) && !(entry->flags & ENTRY_POINTER) &&
           (entry->length || (entry->flags & ENTRY_ARRAY) == ENTRY_ARRAY_TERMINATED);
}

/* The size of one element, which is also its alignment; 0 where it is not known. */
static size_t element_size(const struct schema_entry *entry)
{
    /* By type, from char to address; then the ids and the colour. */
    static const uint8_t sizes[] = {0, 1, 1, 2, 2, 4, 4, 8, 8,        8, 8, 1, 1, 2, 2, 4,
                                    4, 8, 8, 4, 8, 0, 8, 8, [67] = 8, 4, 4, 8, 4, 8, 4, 8};
    if (is_embedded_string(entry))
        return 1;
    if (entry->flags & ENTRY_POINTER || is_string(entry) || entry->type == TYPE_REGISTERED_STRING)
        return sizeof(void *);
    return entry->type < COUNT_OF(sizes) ? sizes[entry->type] : 0;
}

/* 0 where it differs from payload to payload. */
static size_t element_count(const struct schema_entry *entry)
{
    uint64_t array = entry->flags & ENTRY_ARRAY;
    if (entry->flags & ENTRY_POINTER || (!array && !is_embedded_string(entry)))
        return 1;
    return array <= ENTRY_ARRAY_FIXED ? entry->length : 0;
}

static union message_place place_of(const struct schema_entry *entry, size_t offset)
{
    union message_place place = {{.offset = (uint32_t)offset}};
    if (entry->flags & ENTRY_RELATIVE || (entry->flags & ENTRY_ARRAY) > ENTRY_ARRAY_TERMINATED)
        return place;
    if (entry->type == TYPE_REGISTERED_STRING)
        place.form = MESSAGE_REGISTERED;
    else if (is_string(entry))
        place.form = is_embedded_string(entry) ? MESSAGE_EMBEDDED : MESSAGE_POINTER;
    bool is_limited = entry->length && entry->length <= MAX_REGION_NAME;
    place.length = is_limited ? (uint16_t)entry->length : MAX_REGION_NAME + 1;
    return place;
}

/* An entry without an offset follows the one before, as in a C structure. */
static union message_place find_message(const struct schema *schema)
{
    size_t packing = schema->fields & FIELD_PACKING ? schema->packing : 0;
    size_t end = 0;
    bool end_is_known = true;
    for (size_t i = 0; schema->entries && i < schema->entry_count; i++) {
        const struct schema_entry *entry = &schema->entries[i];
        size_t size = element_size(entry);
        size_t alignment = packing && packing < size ? packing : size;
        if (!alignment || (!entry->offset && !end_is_known)) {
            end_is_known = false;
            continue;
        }
        size_t offset =
            entry->offset ? entry->offset : (end + alignment - 1) / alignment * alignment;
        if (entry->flags & ENTRY_MESSAGE)
            return place_of(entry, offset);
        end = offset + size * element_count(entry);
        end_is_known = end > offset;
    }
    return (union message_place){.word = 0};
}

static uint64_t on_register_schema(const void *domain, const struct schema *schema)
{
    /* Below this, ids are the program's to choose. */
    static _Atomic uint64_t next_id = 1ULL << 32;
    uint64_t id = FORWARD(SLOT_REGISTER_SCHEMA, on_register_schema, 0, domain, schema);
    if (!schema)
        return id;
    if (!id)
        id = schema->fields & FIELD_ID && schema->id ? schema->id : next_id++;
    if (schema->fields & FIELD_ENTRIES && schema->fields & FIELD_ENTRY_COUNT) {
        union message_place place = find_message(schema);
        if (place.form != MESSAGE_ABSENT)
            nvtx_remember_schema(domain, id, place.word);
    }
    return id;
}

static const char *read_message(const struct payload *payload, union message_place place,
                                struct narrow_text *room)
{
    if (place.form == MESSAGE_ABSENT || !payload->bytes || place.offset >= payload->size)
        return NULL;
    const char *text = payload->bytes + place.offset;
    size_t left = payload->size - place.offset;
    if (place.form != MESSAGE_EMBEDDED) {
        if (left < sizeof(void *))
            return NULL;
        memcpy((void *)&text, payload->bytes + place.offset, sizeof(void *));
        if (!text || place.form == MESSAGE_REGISTERED)
            return nvtx_recall(HANDLE_STRING, text);
        left = place.length;
    }
    size_t length = strnlen(text, left < place.length ? left : place.length);
    *(char *)mempcpy(room->bytes, text, length) = '\0';
    return room->bytes;
}

/* Of several messages, the last one counts. */
static void begin(enum marker_kind kind, uint64_t id, const void *domain,
                  const struct payload *payloads, size_t count)
{
    struct narrow_text room;
    const char *name = NULL;
    while (payloads && !name && count-- > 0) {
        union message_place place = {.word = nvtx_recall_schema(domain, payloads[count].schema)};
        name = read_message(&payloads[count], place, &room);
    }
    nvtx_begin(kind, id, domain, name);
}

static int on_push(const void *domain, const struct payload *payloads, size_t count)
{
    begin(MARKER_NVTX_PUSH, 0, domain, payloads, count);
    return FORWARD(SLOT_PUSH, on_push, DEPTH_NOT_TRACKED, domain, payloads, count);
}

static int on_pop(const void *domain, const struct payload *payloads, size_t count)
{
    nvtx_pop(domain);
    return FORWARD(SLOT_POP, on_pop, DEPTH_NOT_TRACKED, domain, payloads, count);
}

static uint64_t on_start(const void *domain, const struct payload *payloads, size_t count)
{
    uint64_t id = nvtx_range_id(FORWARD(SLOT_START, on_start, 0, domain, payloads, count));
    begin(MARKER_NVTX_RANGE, id, domain, payloads, count);
    return id;
}

static void on_end(const void *domain, uint64_t id, const struct payload *payloads, size_t count)
{
    markers_end(MARKER_NVTX_RANGE, id);
    FORWARD(SLOT_END, on_end, (void)0, domain, id, payloads, count);
}

static bool is_payload_extension(const struct extension *extension)
{
    return extension->module == PAYLOAD_MODULE &&
           extension->compatibility >> 8 == FIRST_COMPATIBILITY >> 8 && extension->segment_count &&
           extension->segments->slot_count >= SLOT_COUNT;
}

/* A slot holds a function, or else one of NVTX's small numbers for its state. */
static bool is_function(const void *slot)
{
    return (uintptr_t)slot > UINT8_MAX;
}

/* Each library calls this once for each extension that it uses. */
EXPORT int InitializeInjectionNvtxExtension(struct extension *extension);

int InitializeInjectionNvtxExtension(struct extension *extension)
{
    KEEP_ERRNO;
    int (*attach_other_tool)(struct extension *) =
        (int (*)(struct extension *))nvtx_other_tool_entry("InitializeInjectionNvtxExtension");
    int attached = attach_other_tool ? attach_other_tool(extension) : 0;
    if (!is_payload_extension(extension))
        return attached;

    bool reads_schemas = extension->compatibility == KNOWN_SCHEMA_COMPATIBILITY;
    void *const hooks[SLOT_COUNT] = {[SLOT_REGISTER_SCHEMA] =
                                         reads_schemas ? (void *)on_register_schema : NULL,
                                     [SLOT_PUSH] = (void *)on_push,
                                     [SLOT_POP] = (void *)on_pop,
                                     [SLOT_START] = (void *)on_start,
                                     [SLOT_END] = (void *)on_end};
    void **slots = extension->segments->slots;
    /* NVTX would call nothing of a tool that failed. */
    if (!attached)
        memset((void *)slots, 0, extension->segments->slot_count * sizeof *slots);
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (!hooks[slot])
            continue;
        if (is_function(slots[slot]))
            other_tool[slot] = slots[slot];
        slots[slot] = hooks[slot];
    }
    return 1;
}
