shim_sources += files(
  'contact.c',
  'idmap.c',
  'recorder.c',
  'ring_writer.c',
  'session.c',
)
