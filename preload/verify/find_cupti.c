#include "verify/find_cupti.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Before CUDA 12 the name has the minor version too. 11.8 is the first with the record that we
 * read.
 */
static const char *const file_names[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8",
                                         "libcupti.so"};

struct loaded {
    const char *prefix;
    char path[PATH_MAX];
};

static int match_loaded(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct loaded *loaded = data;
    const char *slash = strrchr(info->dlpi_name, '/');
    if (!slash || strncmp(slash + 1, loaded->prefix, strlen(loaded->prefix)) != 0)
        return 0;
    snprintf(loaded->path, sizeof loaded->path, "%s", info->dlpi_name);
    return 1;
}

static void *open_in(const char *root, const char *folder)
{
    void *handle = NULL;
    for (size_t i = 0; root && !handle && i < sizeof file_names / sizeof *file_names; i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s%s%s", root, folder, file_names[i]) < PATH_MAX)
            handle = dlopen(path, RTLD_NOW);
    }
    return handle;
}

/* In a toolkit, or in NVIDIA's wheels for CUDA 13, 12 and 11. */
static void *open_below(const char *root)
{
    static const char *const folders[] = {"/extras/CUPTI/lib64/", "/lib64/", "/lib/",
                                          "/../cuda_cupti/lib/"};
    void *handle = NULL;
    for (size_t i = 0; !handle && i < sizeof folders / sizeof *folders; i++)
        handle = open_in(root, folders[i]);
    return handle;
}

static void *search(void)
{
    const char *chosen = getenv("GPUFLIGHT_CUPTI");
    if (chosen && *chosen)
        return dlopen(chosen, RTLD_NOW);

    /* Two copies in one process would fight over the driver. */
    struct loaded loaded = {.prefix = "libcupti"};
    if (dl_iterate_phdr(match_loaded, &loaded))
        return dlopen(loaded.path, RTLD_NOW);

    void *handle = NULL;
    loaded.prefix = "libcudart";
    if (dl_iterate_phdr(match_loaded, &loaded)) {
        stpcpy(strrchr(loaded.path, '/'), "/..");
        handle = open_below(loaded.path);
    }
    if (!handle)
        handle = open_in("", "");
    const char *const roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda",
                                 "/opt/cuda"};
    for (size_t i = 0; !handle && i < sizeof roots / sizeof *roots; i++)
        handle = open_below(roots[i]);
    return handle;
}

void *find_cupti(void)
{
    void *handle = search();
    dlerror();
    return handle;
}
