shim_sources += files(
  'idmap.c',
  'recorder.c',
  'ring_writer.c',
  'session.c',
)
