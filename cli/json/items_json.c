/* The things to fix, as the text ranks them. The findings imply them, so they are never read. */
#include "findings/ranking.h"
#include "util/array.h"
#include "json/shapes.h"

#define THIS struct flat_item
THIS
{
    const char *code, *region, *message, *advice;
    const struct site *site;
    bool fails;
    uint64_t saves_ns;
    enum period_kind per;
};
static const struct json_shape json_period = {ENUM(period_names)};
static const struct json_field item_fields[] = {
    REQUIRED("code", code, json_text),
    REQUIRED("site", site, json_site_or_null),
    REQUIRED("fails", fails, json_bool),
    REQUIRED("saves_ns", saves_ns, json_ns_or_null),
    REQUIRED("per", per, json_period),
    REQUIRED("region", region, json_text_or_null),
    REQUIRED("message", message, json_text),
    REQUIRED("advice", advice, json_text_or_null),
    {0},
};
static const struct json_shape json_item = {OBJECT(item_fields)};
#undef THIS

static void write_items(struct json_writer *writer, const void *report)
{
    struct arena *arena = arena_new();
    struct ranking ranking = ranking_of(report, arena);
    json_write_open(writer, '[', false);
    ARRAY_EACH (const struct item, item, ranking.items, ranking.count)
        json_write(writer, &json_item,
                   &(struct flat_item){item->finding->code, item->finding->region, item->message,
                                       item->advice, item->site, item->fails,
                                       item->period.measured ? item->saves_ns : 0,
                                       item->period.kind});
    json_write_close(writer, ']');
    arena_free(arena);
}

const struct json_shape json_items = {.write = write_items};
