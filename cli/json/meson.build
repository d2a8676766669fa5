cli_sources += files(
  'policy_json.c',
  'reader.c',
  'region_json.c',
  'report_json.c',
  'schema.c',
  'writer.c',
)
