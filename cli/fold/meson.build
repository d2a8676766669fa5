cli_sources += files(
  'catalog.c',
  'definitions.c',
  'events.c',
  'fold.c',
  'gpu_time.c',
  'graphs.c',
  'markers.c',
  'region_sum.c',
  'stacks.c',
  'threads.c',
  'visits.c',
  'windows.c',
)
