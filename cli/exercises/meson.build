cli_sources += files(
  'exercise.c',
  'grade_output.c',
  'outcome.c',
)
