cli_sources += files(
  'arena.c',
  'bytes.c',
  'escape.c',
  'fatal.c',
  'index.c',
  'install.c',
  'memory.c',
  'spelling.c',
)
