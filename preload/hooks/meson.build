shim_sources += files(
  'loader_hooks.c',
  'process_hooks.c',
  'query.c',
  'trampolines.S',
)
