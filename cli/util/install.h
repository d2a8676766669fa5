/* Finds gpuflight's own files relative to its executable, in a build folder or installed. */
#ifndef GPUFLIGHT_INSTALL_H
#define GPUFLIGHT_INSTALL_H

/* The absolute path of a private library such as "libgpuflight.so", or NULL. The caller frees it.
 */
char *install_find_library(const char *name);

#endif
