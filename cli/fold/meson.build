cli_sources += files(
  'catalog.c',
  'definitions.c',
  'events.c',
  'fold.c',
  'gpu_time.c',
  'graphs.c',
  'region_sum.c',
  'tally.c',
  'threads.c',
  'visits.c',
  'windows.c',
)
