cli_sources += files(
  'merge.c',
  'report.c',
  'site.c',
  'work.c',
)
