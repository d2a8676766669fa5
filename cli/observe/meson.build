cli_sources += files(
  'glimpses.c',
  'notes.c',
  'observe.c',
  'pipeline.c',
  'processes.c',
  'replay.c',
  'ring_reader.c',
  'signals.c',
  'transport.c',
)
cli_sources += files('../../preload/stacks/cpython_objects.c')
