cli_sources += files(
  'call_path.c', 'fingerprint.c', 'query.c', 'reading.c',
)
