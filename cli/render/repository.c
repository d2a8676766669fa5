#include "render/repository.h"

#include "util/memory.h"

/* Without ".", ".." and doubled or final slashes. It looks at no file, as they may be gone. */
static char *tidy(const char *path)
{
    char *tidied = must_calloc(strlen(path) + 2, 1), *end = tidied;
    for (const char *part = path; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", 2) == 0) {
            char *slash = memrchr(tidied, '/', (size_t)(end - tidied));
            end = slash ? slash : tidied;
        } else if (length > 1 || (length == 1 && *part != '.')) {
            *end++ = '/';
            end = mempcpy(end, part, length);
        }
        part += length;
    }
    *end = '\0';
    return tidied;
}

/* GITHUB_WORKSPACE, else the nearest folder with a .git, else the working folder; or NULL. */
static char *find_root(void)
{
    const char *workspace = getenv("GITHUB_WORKSPACE");
    if (workspace && *workspace == '/')
        return tidy(workspace);
    char *folder = getcwd(NULL, 0);
    for (size_t length = folder ? strlen(folder) : 0; length;) {
        AUTO_FREE char *git = must_format("%.*s/.git", (int)length, folder);
        if (access(git, F_OK) == 0) {
            folder[length] = '\0';
            break;
        }
        const char *slash = memrchr(folder, '/', length);
        length = slash ? (size_t)(slash - folder) : 0;
    }
    return folder;
}

void repository_note_roots(struct report *report)
{
    AUTO_FREE char *root = find_root();
    AUTO_FREE char *real = root ? realpath(root, NULL) : NULL;
    if (root)
        *ARENA_APPEND(report->memory, report->roots, report->root_count) =
            report_strdup(report, root);
    if (real && strcmp(real, root) != 0)
        *ARENA_APPEND(report->memory, report->roots, report->root_count) =
            report_strdup(report, real);
}

static const char *below(const char *path, const char *root)
{
    size_t length = path && root ? strlen(root) : 0;
    return length && strncmp(path, root, length) == 0 && path[length] == '/' ? path + length + 1
                                                                             : NULL;
}

const char *repository_path(struct arena *arena, const struct report *report, const char *file)
{
    AUTO_FREE char *root = find_root();
    AUTO_FREE char *real_root = root ? realpath(root, NULL) : NULL;
    AUTO_FREE char *real = realpath(file, NULL);
    AUTO_FREE char *tidied = *file == '/' ? tidy(file) : NULL;
    const char *path = below(real, real_root);
    for (size_t i = 0; !path && i < report->root_count; i++)
        path = below(tidied, report->roots[i]);
    path = path ? path : below(tidied, root);
    return arena_strdup(arena, path ? path : file);
}
