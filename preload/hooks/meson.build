shim_sources += files(
  'loader_hooks.c',
  'pause.c',
  'process_hooks.c',
  'query.c',
  'trampolines.S',
)
shim_sources += files('autograd_guard.S', 'autograd_hooks.c')
