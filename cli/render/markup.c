#include "render/markup.h"

#include "util/escape.h"

#include <stdarg.h>
#include <string.h>

void markup_put(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *start; (start = strchr(format, '%'));) {
        fwrite(format, 1, (size_t)(start - format), out);
        format = strpbrk(start + 1, "%sdufg") + 1;
        char conversion[16] = "";
        memcpy(conversion, start, (size_t)(format - start));
        if (format[-1] == '%') {
            fputc('%', out);
        } else if (format[-1] == 's') {
            const char *text = va_arg(arguments, const char *);
            escape_markup(out, text ? text : "");
        } else if (strpbrk(conversion, "fg")) { /* NOLINT(bugprone-branch-clone): types differ */
            fprintf(out, conversion, va_arg(arguments, double));
        } else if (strpbrk(conversion, "ltz")) {
            fprintf(out, conversion, va_arg(arguments, long));
        } else {
            fprintf(out, conversion, va_arg(arguments, int));
        }
    }
    fputs(format, out);
    va_end(arguments);
}
