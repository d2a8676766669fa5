shim_sources += files(
  'markers.c',
  'nvtx.c',
  'nvtx_strings.c',
)
