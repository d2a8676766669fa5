#include "util/text.h"

#include "util/memory.h"

const char *bytes_parse(const char *text, uint64_t *bytes)
{
    static const struct {
        const char *name;
        uint64_t bytes;
    } units[] = {{"", 1},
                 {"B", 1},
                 {"KiB", 1ULL << 10},
                 {"MiB", 1ULL << 20},
                 {"GiB", 1ULL << 30},
                 {"TiB", 1ULL << 40},
                 {"kB", 1000},
                 {"MB", 1000000},
                 {"GB", 1000000000},
                 {"TB", 1000000000000}};
    if (*text == '-')
        return "is negative; give 0 or more";
    AUTO_FREE char *digits = must_format("%.*s", (int)strspn(text, "0123456789."), text);
    const char *unit = text + strlen(digits) + (text[strlen(digits)] == ' ');
    char *end;
    long double number = strtold(digits, &end);
    for (size_t i = 0; *digits && !*end && i < COUNT_OF(units); i++) {
        if (strcasecmp(unit, units[i].name) != 0 || (units[i].bytes == 1 && strchr(digits, '.')))
            continue;
        if (number * units[i].bytes > INT64_MAX)
            return "is too large; give less than 8 million TiB";
        *bytes = (uint64_t)(number * units[i].bytes + 0.5L);
        return NULL;
    }
    return "is no size; give whole bytes, or a unit as in 64MiB or 1.5GB";
}
