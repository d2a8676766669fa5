# The CLI is built from these too.
protocol_sources = files(
  'address.c',
  'environment.c',
  'executable.c',
  'module_kinds.c',
)
