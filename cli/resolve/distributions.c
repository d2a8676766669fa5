/* What pip and its kin have installed into a folder or a zip archive, from the .dist-info folders
 * that they leave there. Each thing is read when it is first needed, and kept for good. */
#include "resolve/origin.h"

#include "util/files.h"
#include "util/text.h"

#include <dirent.h>
#include <libiberty/safe-ctype.h>
#include <limits.h>
#include <minizip/unzip.h>

enum {
    MAX_METADATA_BYTES = 16 << 20
};

struct distribution {
    char *info;    /* "torch-2.11.0.dist-info" */
    char *name;    /* in lower case, with _ for - and . */
    bool is_local; /* built from a folder, as by `pip install .` */
    bool is_started, files_read;
    struct index files;
};

struct installation {
    char *path;
    unzFile archive; /* if the path is one */
    struct distribution *distributions;
    size_t count, requirements_read;
    struct index required; /* by those that are not local */
};

/* A file of a .dist-info folder, or NULL. */
static char *read_metadata(const struct installation *installation, const char *info,
                           const char *file)
{
    AUTO_FREE char *path = must_format("%s/%s/%s", installation->path, info, file);
    unzFile archive = installation->archive;
    if (!archive)
        return read_regular_file(path, MAX_METADATA_BYTES, &(size_t){0});
    unz_file_info64 member;
    if (unzLocateFile(archive, path + strlen(installation->path) + 1, true) != UNZ_OK ||
        unzGetCurrentFileInfo64(archive, &member, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK ||
        member.uncompressed_size > MAX_METADATA_BYTES || unzOpenCurrentFile(archive) != UNZ_OK)
        return NULL;
    char *text = must_calloc(member.uncompressed_size + 1, 1);
    unzReadCurrentFile(archive, text, (unsigned)member.uncompressed_size);
    unzCloseCurrentFile(archive);
    return text;
}

static char *normal_name(const char *text, const char *ends)
{
    char *name = must_format("%.*s", (int)strcspn(text, ends), text);
    for (char *at = name; *at; at++)
        *at = *at == '-' || *at == '.' ? '_' : (char)TOLOWER(*at);
    return name;
}

static bool is_local(const struct installation *installation, const char *info)
{
    AUTO_FREE char *url = read_metadata(installation, info, "direct_url.json");
    if (!url || !strstr(url, "\"dir_info\""))
        return false;
    /* Conda's packages keep the folder of the machine that built them. */
    AUTO_FREE char *installer = read_metadata(installation, info, "INSTALLER");
    return !installer || strncmp(installer, "conda", strlen("conda")) != 0;
}

static void list_distributions(struct installation *in)
{
    struct dirent **entries = NULL;
    int count = scandir(in->path, &entries, NULL, alphasort);
    for (int i = 0; i < count; free(entries[i++])) {
        if (fnmatch("*.dist-info", entries[i]->d_name, 0) == 0)
            APPEND(in->distributions, in->count)->info = must_strdup(entries[i]->d_name);
    }
    free(entries);

    AUTO_CLOSE int fd = open_regular_file(in->path);
    in->archive = fd < 0 ? NULL : unzOpen64(in->path);
    char name[PATH_MAX] = "";
    for (int got = unzGoToFirstFile(in->archive); got == UNZ_OK;
         got = unzGoToNextFile(in->archive)) {
        unzGetCurrentFileInfo64(in->archive, NULL, name, sizeof name - 1, NULL, 0, NULL, 0);
        if (fnmatch("*.dist-info/METADATA", name, FNM_PATHNAME) == 0)
            APPEND(in->distributions, in->count)->info =
                must_format("%.*s", (int)strcspn(name, "/"), name);
    }

    ARRAY_EACH (struct distribution, distribution, in->distributions, in->count) {
        distribution->name = normal_name(distribution->info, "-");
        distribution->is_local = is_local(in, distribution->info);
    }
}

/* Each line of a RECORD is "path,hash,size", with quotes round a path that holds a comma. */
static bool has_file(const struct installation *installation, struct distribution *distribution,
                     const char *file)
{
    AUTO_FREE char *record =
        distribution->files_read ? NULL : read_metadata(installation, distribution->info, "RECORD");
    distribution->files_read = true;
    for (char *rest = record, *path; (path = strsep(&rest, "\n"));) {
        bool quoted = *path == '"';
        path += quoted;
        path[strcspn(path, quoted ? "\"" : ",")] = '\0';
        while (starts_with(path, "../"))
            path += 3;
        if (fnmatch("*.py", path, 0) == 0 || starts_with(path, "bin/"))
            index_add_text(&distribution->files, path);
    }
    if (distribution->files.count)
        return index_find_text(&distribution->files, file) != NOT_INDEXED;
    /* With no list to read, go by the name. */
    AUTO_FREE char *package = normal_name(file, "/.");
    return strcmp(package, distribution->name) == 0;
}

static bool is_required(struct installation *installation, const char *name)
{
    static const char field[] = "Requires-Dist: ";
    while (installation->requirements_read < installation->count) {
        struct distribution *other =
            &installation->distributions[installation->requirements_read++];
        AUTO_FREE char *metadata =
            other->is_local ? NULL : read_metadata(installation, other->info, "METADATA");
        for (char *rest = metadata, *line; (line = strsep(&rest, "\n")) && *line;) {
            if (!starts_with(line, field) || strstr(line, "extra =="))
                continue;
            AUTO_FREE char *required = normal_name(line + strlen(field), " ([<>=!~;@\r");
            index_add_text(&installation->required, required);
        }
    }
    return index_find_text(&installation->required, name) != NOT_INDEXED;
}

bool distributions_have(const char *folder, const char *file, bool starts, bool thorough,
                        enum origin *origin)
{
    static struct index known;
    index_key_text(&known, folder);
    struct installation *installation = index_value(&known, sizeof *installation);
    if (known.was_new) {
        installation->path = must_strdup(folder);
        list_distributions(installation);
    }
    ARRAY_EACH (struct distribution, each, installation->distributions, installation->count) {
        bool may_be_users = starts || each->is_local || each->is_started;
        if (!(thorough || may_be_users) || !has_file(installation, each, file))
            continue;
        each->is_started |= starts;
        bool own = may_be_users && !frameworks_roles(OF_DISTRIBUTION, each->name) &&
                   !is_required(installation, each->name);
        *origin = own ? ORIGIN_USER : ORIGIN_LIBRARY;
        return true;
    }
    return false;
}
