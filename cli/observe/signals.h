/* Passes the signals that gpuflight gets on to the program, each once. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* From now on signals, and the end of a child, ring the doorbell. They stay blocked until
 * signals_program_started(). */
void signals_catch(_Atomic uint32_t *doorbell);
void signals_program_started(void);
/* Sends the program those that came since the last call, unless it got its own copy. */
void signals_pass_on(pid_t program);
/* Ends the helper process, so that only the program's descendants are left. */
void signals_program_ended(void);
/* Puts everything back as gpuflight found it: in the child, and after the run. */
void signals_restore(void);

/* These tell what came since signals_catch(). */
bool signals_came(int signal);
/* A SIGINT, SIGTERM, SIGHUP or SIGQUIT that is not ignored, as under nohup; or 0. A command that
 * runs several programs stops on it. */
int signals_interruption(void);
/* Whether a SIGINT came from the terminal, as opposed to a process. */
bool signals_interrupt_was_typed(void);
