/* How the pytest plugin reads and updates its record. It is not meant to be typed.
 *
 *   read FILE    prints the record
 *   open FILE    the same, if it can be updated; it need not exist
 *   update FILE  puts in the tests of the record on stdin, and takes out those that are null */
#include "commands/budget_file.h"
#include "commands/commands.h"
#include "json/policy_json.h"

static void update(const char *path, const struct budget *loaded)
{
    struct budget *changes = budget_file_load(loaded->memory, "/dev/stdin", false, true);
    struct held_budget held = budget_file_hold(path, loaded);
    struct budget *record = held.budget;
    ARRAY_EACH (const struct budget_entry, entry, changes->entries, changes->entry_count) {
        struct budget_entry *old = budget_named(record, entry->name);
        const char *reason = old ? old->reason : NULL;
        struct budget_entry *place = old ? old : budget_add(record, entry);
        *place = *entry;
        place->reason = reason;
    }
    budget_index(record);
    budget_file_release(&held, true);
}

int command_pytest_record(int argc, char **argv)
{
    if (argc != 3)
        fatal("this command serves the pytest plugin; run 'pytest --gpuflight-record'");
    struct budget *record =
        budget_file_load(arena_new(), argv[2], strcmp(argv[1], "read") != 0, true);
    if (strcmp(argv[1], "update") == 0)
        update(argv[2], record);
    else
        budget_write(record, stdout);
    arena_free(record->memory);
    return 0;
}
