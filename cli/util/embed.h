/* Puts a file of cli/ into the executable. */
#ifndef GPUFLIGHT_EMBED_H
#define GPUFLIGHT_EMBED_H

/* Defines `const char name[]`, ending with a NUL. Meson lists the file, so that a change to it
 * rebuilds. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name                    \
            ":\n.incbin \"" CLI_FOLDER "/" path "\"\n.byte 0\n.popsection");                       \
    extern const char name[] /* NOLINT(bugprone-macro-parentheses): a declaration */

#endif
