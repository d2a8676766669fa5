cli_sources += files(
  'phrases.c',
)
