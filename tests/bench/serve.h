/* A worker stays alive and times one short batch for each request, so that the benchmark can take
 * turns between processes. It talks through two named pipes, which pass through any profiler.
 *
 *   first reply: its pid
 *   request:     WORK COUNT
 *   reply:       nanoseconds for one unit of the work, and the launches that it has made in all
 *
 * "pause 1" and "pause 0" turn the work of the shim, or of the library BENCH_TOOL, off and on, and
 * get no reply. Launches during a pause are not in the total. "pause-probes" does the same to the
 * shim's probes alone. */
#ifndef BENCH_SERVE_H
#define BENCH_SERVE_H

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long launches_made;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "worker: %s failed\n", what);
        exit(1);
    }
}

static int serve(char **pipes, double (*measure)(const char *work, long count))
{
    FILE *requests = fopen(pipes[0], "r"), *replies = fopen(pipes[1], "w");
    require(requests && replies, "opening the pipes");
    setvbuf(replies, NULL, _IOLBF, BUFSIZ);
    fprintf(replies, "%d\n", (int)getpid());
    void *tool = dlopen(getenv("BENCH_TOOL"), RTLD_LAZY);
    require(tool != NULL, "opening the tool");
    void (*set_pause)(int) = (void (*)(int))dlsym(tool, "gpuflight_benchmark_pause");
    void (*pause_probes)(int) = (void (*)(int))dlsym(tool, "gpuflight_benchmark_pause_probes");
    int paused = 0;
    for (char line[64]; fgets(line, sizeof line, requests);) {
        char *count = strchr(line, ' ');
        require(count != NULL, "reading a request");
        *count++ = '\0';
        if (strcmp(line, "pause") == 0) {
            paused = *count == '1';
            if (set_pause)
                set_pause(paused);
            continue;
        }
        if (strcmp(line, "pause-probes") == 0) {
            require(pause_probes != NULL, "pausing the probes");
            pause_probes(*count == '1');
            continue;
        }
        long before = launches_made;
        double figure = measure(line, strtol(count, NULL, 10));
        if (paused)
            launches_made = before;
        fprintf(replies, "%.6f %ld\n", figure, launches_made);
    }
    fclose(requests);
    fclose(replies);
    return 0;
}

#endif
