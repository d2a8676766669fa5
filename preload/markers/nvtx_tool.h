/* NVTX loads the one tool that a variable names, at its first call. This keeps the shim that tool
 * whatever the program has done to the variable, and finds the tool that the program meant. */
#ifndef GPUFLIGHT_NVTX_TOOL_H
#define GPUFLIGHT_NVTX_TOOL_H

#include <stdbool.h>

/* For dlopen: the shim, if `file` is what getenv has just given for the variable; else `file`. */
const char *nvtx_file_to_open(const char *file);

/* An entry point of the tool that NVTX would have loaded without the shim, or NULL. */
void *nvtx_other_tool_entry(const char *name);
bool nvtx_has_other_tool(void);

/* Notes a shim that NVTX alone has loaded: it sees ranges, but no GPU work. */
void nvtx_check_preloaded(void);

#endif
