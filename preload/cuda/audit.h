/* Looks for modules that can reach the driver past the hooks, and notes them as doubts. */
#ifndef GPUFLIGHT_AUDIT_H
#define GPUFLIGHT_AUDIT_H

/* Before an RTLD_DEEPBIND load. The hook on dlopen cannot regain control after it, so what was
 * loaded is looked into at this thread's next audit_deep_loads(). */
void audit_expect_deep_load(void);
void audit_deep_loads(void);

/* All checks. Due before modules go away, and before counts are trusted. */
void audit_modules(void);

#endif
