#include "record/recording.h"

#include "util/memory.h"

#include <inttypes.h>
#include <string.h>
#include <zstd.h>

#define CUT_SHORT "is cut short: its run was killed, or it was not copied whole; record it again"
#define DAMAGED "is damaged; copy it again as a binary file, or record it again"

enum {
    /* The program may be waiting for the ring, so speed comes before size. */
    COMPRESSION_LEVEL = 1,
    BUFFER_BYTES = 1 << 17,
    MAX_NUMBERS = 8
};

struct recording_writer {
    FILE *out;
    ZSTD_CCtx *zstd;
    size_t waiting;
    char plain[BUFFER_BYTES], packed[BUFFER_BYTES];
};

const char *fields_text(struct fields fields, size_t at)
{
    return at < fields.count ? fields.items[at] : "";
}

int64_t fields_number(struct fields fields, size_t at)
{
    return strtoll(fields_text(fields, at), NULL, 10);
}

struct fields fields_split(struct arena *memory, const char *bytes, size_t length)
{
    struct fields fields = {0};
    for (size_t i = 0; i < length; i++)
        fields.count += !bytes[i];
    if (!fields.count)
        return fields;
    fields.items = arena_alloc(memory, fields.count + 1, sizeof *fields.items);
    const char *text = arena_copy(memory, bytes, length, 1);
    for (size_t i = 0; i < fields.count; text += strlen(text) + 1)
        fields.items[i++] = text;
    return fields;
}

struct recording_writer *recording_create(FILE *out)
{
    if (!out)
        return NULL;
    struct recording_writer *writer = must_calloc(1, sizeof *writer);
    writer->out = out;
    writer->zstd = ZSTD_createCCtx();
    if (!writer->zstd)
        fatal("out of memory for the recording; free some");
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, true);
    fprintf(out, RECORDING_MAGIC "%d\n", RECORDING_VERSION);
    return writer;
}

static void compress_waiting(struct recording_writer *writer, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer in = {writer->plain, writer->waiting, 0};
    for (size_t left = 1; left;) {
        ZSTD_outBuffer out = {writer->packed, sizeof writer->packed, 0};
        left = ZSTD_compressStream2(writer->zstd, &out, &in, directive);
        if (ZSTD_isError(left))
            fatal("cannot compress the recording: %s; free some memory", ZSTD_getErrorName(left));
        fwrite(out.dst, 1, out.pos, writer->out);
    }
    writer->waiting = 0;
}

static void put(struct recording_writer *writer, const char *bytes, size_t length)
{
    while (length) {
        size_t room = sizeof writer->plain - writer->waiting, part = length < room ? length : room;
        memcpy(writer->plain + writer->waiting, bytes, part);
        writer->waiting += part;
        bytes += part;
        length -= part;
        if (part == room)
            compress_waiting(writer, ZSTD_e_flush);
    }
}

void recording_write(struct recording_writer *writer, enum record_type type, const void *bytes,
                     size_t length)
{
    if (!writer)
        return;
    length = length < MAX_RECORD_BYTES ? length : MAX_RECORD_BYTES;
    uint32_t head = (uint32_t)length << 8 | type;
    put(writer, (const char *)&head, sizeof head);
    put(writer, bytes, length);
}

void recording_write_fields(struct recording_writer *writer, enum record_type type,
                            struct fields fields)
{
    AUTO_FREE char *bytes = NULL;
    size_t length;
    FILE *list = must_open_memstream(&bytes, &length);
    for (size_t i = 0; i < fields.count; i++)
        fprintf(list, "%s%c", fields.items[i], 0);
    fclose(list);
    recording_write(writer, type, bytes, length);
}

void recording_write_numbers(struct recording_writer *writer, enum record_type type,
                             const int64_t *numbers, size_t count)
{
    char bytes[MAX_NUMBERS * sizeof "-9223372036854775808"];
    size_t length = 0;
    for (size_t i = 0; writer && i < count && i < MAX_NUMBERS; i++)
        length += 1 + snprintf(bytes + length, sizeof bytes - length, "%" PRId64, numbers[i]);
    recording_write(writer, type, bytes, length);
}

void recording_finish(struct recording_writer *writer)
{
    if (!writer)
        return;
    compress_waiting(writer, ZSTD_e_end);
    ZSTD_freeCCtx(writer->zstd);
    free(writer);
}

static const char *check_first_line(FILE *in)
{
    char line[sizeof RECORDING_MAGIC + 16] = "", *end;
    if (!fgets(line, sizeof line, in))
        return ferror(in) ? "cannot be read; name a file that 'gpuflight run --record' wrote"
                          : "is empty: its run never began; record it again";
    if (strncmp(line, RECORDING_MAGIC, strlen(RECORDING_MAGIC)) != 0)
        return strchr(line, '{') ? "is no recording; for a saved report, use 'gpuflight report'"
                                 : "is no recording; make one with 'gpuflight run --record FILE'";
    long version = strtol(line + strlen(RECORDING_MAGIC), &end, 10);
    if (version > RECORDING_VERSION)
        return "is from a newer gpuflight; replay it with that one";
    return !*end ? CUT_SHORT : version < 1 || *end != '\n' ? DAMAGED : NULL;
}

/* Hands over the records that are whole, and leaves the start of the next. */
static const char *take_records(ZSTD_outBuffer *plain, record_handler *handle, void *context)
{
    const char *problem = NULL, *at = plain->dst, *end = at + plain->pos;
    for (uint32_t head; !problem && end - at >= (ptrdiff_t)sizeof head;) {
        memcpy(&head, at, sizeof head);
        struct record record = {head & 0xff, at + sizeof head, head >> 8};
        if (record.length > (size_t)(end - record.bytes))
            break;
        problem = handle(context, &record);
        at = record.bytes + record.length;
    }
    plain->pos = (size_t)(end - at);
    memmove(plain->dst, at, plain->pos);
    return problem;
}

const char *recording_read(FILE *in, record_handler *handle, void *context)
{
    static char packed[BUFFER_BYTES];
    const char *problem = check_first_line(in);
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    if (!zstd)
        fatal("out of memory for the recording; free some");
    ZSTD_inBuffer input = {0};
    ZSTD_outBuffer plain = {0};
    for (size_t left = 1; left && !problem;) {
        if (input.pos == input.size)
            input = (ZSTD_inBuffer){packed, fread(packed, 1, sizeof packed, in), 0};
        size_t kept = plain.pos;
        if (plain.size < kept + BUFFER_BYTES)
            plain.dst = must_realloc(plain.dst, plain.size = 2 * kept + BUFFER_BYTES, 1);
        left = ZSTD_decompressStream(zstd, &plain, &input);
        if (ZSTD_isError(left))
            problem = DAMAGED;
        else if (left && !input.size && plain.pos == kept)
            problem = CUT_SHORT;
        else
            problem = take_records(&plain, handle, context);
    }
    /* What follows the frame may be a second run, which would go unjudged. */
    if (!problem && (plain.pos || input.pos < input.size || getc(in) != EOF))
        problem = DAMAGED;
    ZSTD_freeDCtx(zstd);
    free(plain.dst);
    return problem;
}
