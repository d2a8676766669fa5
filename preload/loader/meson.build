shim_sources += files(
  'imports.c',
  'loader.c',
  'modules.c',
  'walk.c',
)
