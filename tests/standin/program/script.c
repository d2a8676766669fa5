#include "program/script.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void script_die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("program: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(99);
}

const char *script_word(struct script *script)
{
    if (script->next == script->end)
        script_die("a word is missing after '%s'", script->next[-1]);
    return *script->next++;
}

const char *script_name(struct script *script)
{
    static _Thread_local char name[256];
    const char *word = script_word(script);
    const char *mark = strstr(word, "%i");
    if (!mark)
        return word;
    snprintf(name, sizeof name, "%.*s%lu%s", (int)(mark - word), word, script->turn, mark + 2);
    return name;
}

unsigned long script_number(struct script *script, unsigned long fallback)
{
    if (script->next == script->end || !isdigit((unsigned char)**script->next))
        return fallback;
    return strtoul(script_word(script), NULL, 10);
}

int script_choice(struct script *script, const char *choices)
{
    const char *word = script_word(script);
    const char *choice = choices;
    for (int index = 0; *choice; index++) {
        size_t length = strcspn(choice, " ");
        if (length == strlen(word) && strncmp(choice, word, length) == 0)
            return index;
        choice += length + (choice[length] == ' ');
    }
    script_die("'%s' is not one of: %s", word, choices);
}

struct script script_block(struct script *script)
{
    script_choice(script, "[");
    struct script block = *script;
    for (int depth = 1; depth > 0;) {
        const char *word = script_word(script);
        depth += (strcmp(word, "[") == 0) - (strcmp(word, "]") == 0);
    }
    block.end = script->next - 1;
    return block;
}

static const struct action *find_action(const char *name)
{
    static const struct action *const groups[] = {gpu_actions,     marker_actions, memory_actions,
                                                  process_actions, graph_actions,  call_actions,
                                                  habit_actions};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const struct action *action = groups[i]; action->name; action++)
            if (action->name[0] == name[0] && strcmp(action->name, name) == 0)
                return action;
    script_die("unknown action '%s'", name);
}

void script_run(struct script script)
{
    while (script.next < script.end)
        find_action(script_word(&script))->run(&script);
}

void script_main(char **words, char **end)
{
    script_run((struct script){.next = words, .end = end});
}
