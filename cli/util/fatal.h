/* Errors that end gpuflight with exit 2. */
#pragma once

#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Prints "gpuflight: MESSAGE" as one line and exits. The message gives cause and remedy. */
_Noreturn void fatal(const char *format, ...) PRINTF_LIKE(1);

/* `hook` runs once, with the message, before fatal() exits: outputs must not keep an old pass. */
void fatal_set_hook(void (*hook)(const char *message));
