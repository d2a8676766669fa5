cli_sources += files(
  'comparison.c',
  'counts.c',
  'merge.c',
  'region.c',
  'report.c',
  'site.c',
  'tally.c',
  'work.c',
)
