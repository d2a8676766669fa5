#include "render/terminal.h"

#include "util/escape.h"
#include "util/memory.h"

#include <string.h>
#include <sys/ioctl.h>

enum {
    NARROWEST = 40,
    WIDEST = 1000
};

static size_t width_of(FILE *out)
{
    struct winsize size = {0};
    const char *columns = getenv("COLUMNS");
    long width = ioctl(fileno(out), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
    if (!width && columns)
        width = strtol(columns, NULL, 10);
    if (width <= 0)
        return TERMINAL_DEFAULT_WIDTH;
    return width < NARROWEST ? NARROWEST : width > WIDEST ? WIDEST : (size_t)width;
}

struct terminal terminal_of(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM");
    bool colour =
        isatty(fileno(out)) && !(no_colour && *no_colour) && !(kind && strcmp(kind, "dumb") == 0);
    return (struct terminal){out, width_of(out), colour, 0};
}

void terminal_put(struct terminal *terminal, size_t column, const char *style, const char *text)
{
    bool styled = terminal->colour && style;
    size_t blanks = column > terminal->column ? column - terminal->column : 0;
    fprintf(terminal->out, "%*s%s", (int)blanks, "", styled ? style : "");
    escape_terminal(terminal->out, text);
    fputs(styled ? STYLE_PLAIN : "", terminal->out);
    terminal->column += blanks + escape_width(text);
}

void terminal_end_line(struct terminal *terminal)
{
    fputc('\n', terminal->out);
    terminal->column = 0;
}

void terminal_put_line(struct terminal *terminal, size_t column, const char *style,
                       const char *text)
{
    terminal_put(terminal, column, style, text);
    terminal_end_line(terminal);
}

void terminal_put_wrapped(struct terminal *terminal, size_t column, size_t indent,
                          const char *style, const char *text)
{
    for (;; column = indent) {
        size_t start = column > terminal->column ? column : terminal->column;
        size_t size = escape_fit(text, terminal->width > start ? terminal->width - start : 0);
        if (text[size]) {
            const char *space = memrchr(text, ' ', size + 1);
            size =
                space && space > text ? (size_t)(space - text) : size + strcspn(text + size, " ");
        }
        AUTO_FREE char *part = must_format("%.*s", (int)size, text);
        terminal_put(terminal, column, style, part);
        text += size + strspn(text + size, " ");
        if (!*text)
            return;
        terminal_end_line(terminal);
    }
}
