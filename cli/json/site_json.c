/* Sites, and the excerpts round them, as JSON. */
#include "json/shapes.h"

#define THIS struct site
static const char *const site_kind_names[] = {"source", "address", "thread", "not-sampled", NULL};
static const struct json_shape json_site_kind = {ENUM(site_kind_names)};
static const struct json_field site_fields[] = {
    REQUIRED("kind", kind, json_site_kind),  OPTIONAL("file", file, json_text),
    OPTIONAL("line", line, json_u32),        OPTIONAL("function", function, json_text),
    OPTIONAL("source", source, json_source), OPTIONAL("allows", allows, json_text),
    OPTIONAL("module", module, json_text),   OPTIONAL("offset", offset, json_u64),
    OPTIONAL("thread", thread, json_name),   {0},
};
static const struct json_shape json_site_object = {OBJECT(site_fields), .one_line = true};
#undef THIS

static void read_site(struct json_reader *reader, void *value)
{
    struct report *report = reader->context;
    struct site site = {0};
    json_read(reader, &json_site_object, &site);
    if ((site.kind == SITE_SOURCE && !site.file) || (site.kind == SITE_THREAD && !site.thread))
        json_read_fail(reader, "this site lacks its \"%s\"",
                       site.kind == SITE_SOURCE ? "file" : "thread");
    *(const struct site **)value = site_intern(&report->places, &site);
}

const struct json_shape json_site = {POINTER(json_site_object), .read = read_site};
const struct json_shape json_site_or_null = {POINTER(json_site_object), .zero_is_null = true};

#define THIS struct excerpt
static const struct json_field excerpt_fields[] = {
    REQUIRED("file", file, json_text),
    REQUIRED("first_line", first_line, json_u32),
    LIST("lines", lines, line_count, json_source, JSON_REQUIRED),
    {0},
};
const struct json_shape json_excerpt = {OBJECT(excerpt_fields)};
#undef THIS
