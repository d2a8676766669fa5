cli_sources += files(
  'query.c',
)
