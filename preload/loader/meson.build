shim_sources += files(
  'loader.c',
  'modules.c',
  'walk.c',
)
