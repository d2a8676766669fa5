cli_sources += files(
  'descendants.c',
  'notes.c',
  'observe.c',
  'progress.c',
  'reception.c',
  'ring_reader.c',
  'signals.c',
  'spawn.c',
  'transport.c',
)
