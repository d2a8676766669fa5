shim_sources += files(
  'audit.c',
  'copies.c',
  'driver.c',
  'driver_hooks.c',
  'entry_names.c',
  'graphs.c',
  'kernels.c',
  'lookups.c',
  'resolver.c',
  'runtime_hooks.c',
  'tripwires.c',
  'work.c',
)
