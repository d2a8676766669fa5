# The CLI is built from these too.
protocol_sources = files(
  'environment.c',
  'executable.c',
)
