#include "resolve/origin.h"

#include "util/files.h"
#include "util/text.h"
#include "util/tokens.h"

#include <glob.h>

static struct override {
    char *glob;
    enum origin origin;
} * overrides;
static size_t override_count;
static struct index started_packages;

static const char standard_library[] =
    "*/lib/python3.* */lib64/python3.* */lib*/python3*.zip/* <frozen?*";

void origin_override(const char *glob, enum origin origin)
{
    glob = path_without_dots(glob);
    size_t length = strlen(glob);
    while (length > 1 && glob[length - 1] == '/')
        length--;
    *APPEND(overrides, override_count) =
        (struct override){must_format("%.*s", (int)length, glob), origin};
}

bool origin_is_overridden(const char *file, enum origin *origin)
{
    for (size_t i = override_count; i-- > 0;) {
        for (const char *tail = file; *tail; tail++) {
            bool starts_name = tail == file || tail[-1] == '/';
            if (starts_name && fnmatch(overrides[i].glob, tail, FNM_LEADING_DIR) == 0) {
                *origin = overrides[i].origin;
                return true;
            }
        }
    }
    return false;
}

static char *top_package(const char *module_or_file)
{
    return must_format("%.*s", (int)strcspn(module_or_file, "/."), module_or_file);
}

void origin_note_command(char *const *argv)
{
    for (; argv[0] && argv[1]; argv++) {
        if (strcmp(argv[0], "-m") == 0) {
            AUTO_FREE char *package = top_package(argv[1]);
            index_add_text(&started_packages, package);
        }
    }
}

/* Wherever its cache is, Inductor names a file "ab/cab....py" after a hash of its content. */
static bool is_from_inductor(const char *file)
{
    const size_t hash_length = 51;
    const char *name = file_name(file);
    return *name == 'c' && strspn(name + 1, "abcdefghijklmnopqrstuvwxyz234567") >= hash_length &&
           name - file >= 4 && name[-4] == '/' && strncmp(name - 3, name + 1, 2) == 0;
}

static bool find_installed(const char *folder, const char *file, bool thorough, enum origin *origin)
{
    AUTO_FREE char *package = top_package(file);
    bool starts = starts_with(file, "bin/") || strcmp(file_name(file), "__main__.py") == 0 ||
                  index_find_text(&started_packages, package) != NOT_INDEXED;
    return distributions_have(folder, file, starts, thorough, origin);
}

/* A script in PREFIX/bin belongs to a distribution under PREFIX/lib. */
static bool find_script(const char *prefix, const char *script, enum origin *origin)
{
    AUTO_FREE char *escaped = must_calloc(2 * strlen(prefix) + 1, 1);
    char *end = escaped;
    for (const char *at = prefix; *at; at++) {
        if (strchr("*?[\\", *at))
            *end++ = '\\';
        *end++ = *at;
    }
    AUTO_FREE char *folders = must_format("%s/lib*/python3*/*-packages", escaped);
    glob_t found = {0};
    bool installed = false;
    glob(folders, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !installed; i++)
        installed = find_installed(found.gl_pathv[i], script, true, origin);
    globfree(&found);
    return installed;
}

/* Past the outermost folder that is a package. */
static const char *inside_source_tree(const char *file)
{
    const char *inside = file_name(file);
    while (inside > file) {
        AUTO_FREE char *marker = must_format("%.*s__init__.py", (int)(inside - file), file);
        if (access(marker, F_OK) != 0)
            break;
        const char *slash = memrchr(file, '/', (size_t)(inside - file - 1));
        inside = slash ? slash + 1 : file;
    }
    return inside;
}

enum origin origin_by_place(const char *file, const char **import_path)
{
    enum origin origin;
    AUTO_FREE char *folder = must_strdup(file);
    const char *inside = *import_path = path_in_packages(file);
    if (inside) {
        folder[inside - file - 1] = '\0';
        return find_installed(folder, inside, false, &origin) ? origin : ORIGIN_LIBRARY;
    }
    *import_path = inside_source_tree(file);
    if (globs_match(standard_library, file))
        return ORIGIN_LIBRARY;
    /* Any folder or archive round the file may be one that packages were installed into. */
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        inside = file + (slash - folder) + 1;
        if (find_installed(folder, inside, true, &origin) ||
            (fnmatch("bin/*", inside, FNM_PATHNAME) == 0 && find_script(folder, inside, &origin))) {
            *import_path = inside;
            return origin;
        }
    }
    return ORIGIN_USER;
}

enum origin origin_of_python(const char *file, enum origin by_place)
{
    enum origin origin = file[0] != '<'                        ? by_place
                         : globs_match(standard_library, file) ? ORIGIN_LIBRARY
                                                               : ORIGIN_TYPED;
    if (origin_is_overridden(file, &origin))
        return origin;
    unsigned roles = frameworks_roles(OF_PYTHON_FILE, file) |
                     frameworks_roles(OF_PYTHON_FILE_NAME, file_name(file));
    if (roles & ROLE_GENERATED || is_from_inductor(file))
        return ORIGIN_GENERATED;
    return roles & ROLE_LIBRARY ? ORIGIN_LIBRARY : roles & ROLE_USERS ? ORIGIN_USER : origin;
}
