cli_sources += files(
  'comparison.c',
  'counts.c',
  'excerpts.c',
  'merge.c',
  'region.c',
  'report.c',
  'site.c',
  'source_loop.c',
  'stack_facts.c',
  'tally.c',
  'work.c',
)
