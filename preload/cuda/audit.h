/* Looks for modules that can reach the driver past the hooks, and notes them as doubts. */
#ifndef GPUFLIGHT_AUDIT_H
#define GPUFLIGHT_AUDIT_H

/* Due before modules go away, and before counts are trusted. */
void audit_modules(void);

#endif
