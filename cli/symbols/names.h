/* Names of kernels and functions that a person can read. The caller frees each result,
 * unless it is const. */
#ifndef GPUFLIGHT_NAMES_H
#define GPUFLIGHT_NAMES_H

/* The whole demangled name, or a copy of a symbol that is not mangled. */
char *names_demangle(const char *symbol);

/* From a demangled kernel name: "scale_rows", or "mul" for PyTorch's elementwise template. */
char *names_shorten(const char *full_name);

/* From a demangled function name: the qualified name, without return type, template arguments and
 * parameters. */
char *names_function(const char *full_name);

/* PyTorch subtracts with its `add` kernel. For that short name, gives "sub" when the line of Python
 * that did the operation only subtracts, and "add/sub" when it does both. Else gives `name`. The
 * line may be NULL, and the result is not to be freed. */
const char *names_on_line(const char *name, const char *line);

#endif
