/* Names a test by its command, since neither CTest nor Meson tells a launcher the test's name. */
#ifndef GPUFLIGHT_TEST_NAME_H
#define GPUFLIGHT_TEST_NAME_H

/* The same wherever the project is checked out and built. `budget` is a path in the source folder.
 * The caller frees the result. */
char *test_name(char *const *argv, const char *budget);

#endif
