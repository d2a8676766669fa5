cli_sources += files(
  'advice.c',
  'culprits.c',
  'cycles.c',
  'growth.c',
  'limits.c',
  'verdict.c',
)
