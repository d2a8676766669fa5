cli_sources += files(
  'arena.c',
  'bytes.c',
  'escape.c',
  'fatal.c',
  'files.c',
  'index.c',
  'intervals.c',
  'memory.c',
  'secrets.c',
  'spelling.c',
  'tokens.c',
)
