cli_sources += files(
  'exercise.c',
  'grade.c',
  'grade_output.c',
)
