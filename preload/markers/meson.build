shim_sources += files(
  'flow.c',
  'markers.c',
  'nvtx.c',
  'nvtx_payload.c',
  'nvtx_ranges.c',
  'nvtx_strings.c',
  'nvtx_tool.c',
  'pushes.c',
)
