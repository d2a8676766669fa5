cli_sources += files(
  'diff.c',
  'files.c',
  'finish.c',
  'flags.c',
  'judge.c',
  'options.c',
  'outputs.c',
  'report.c',
  'run.c',
  'scale.c',
)
