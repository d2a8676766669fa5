shim_sources += files(
  'markers.c',
  'nvtx.c',
  'nvtx_payload.c',
  'nvtx_ranges.c',
  'nvtx_strings.c',
  'nvtx_tool.c',
)
