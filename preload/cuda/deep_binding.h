/* A library that is opened RTLD_DEEPBIND finds libc and the driver before the shim. This puts the
 * hooks into its imports before its code runs, and notes a doubt where that cannot be done. */
#ifndef GPUFLIGHT_DEEP_BINDING_H
#define GPUFLIGHT_DEEP_BINDING_H

/* Before such a load. The hook on dlopen does not regain control after it. */
void deep_binding_expect(const char *file);

/* Before the constructors of any library. Does nothing unless this thread is in such a load. */
void deep_binding_rebind(void);

/* At a thread's next call of the loader: looks into a load of its own that was not rebound. */
void deep_binding_load_is_over(void);

/* The same for the loads of all threads. */
void deep_binding_audit(void);

/* At exit, after an audit: what other threads were loading has been looked into. */
void deep_binding_settle(void);

#endif
