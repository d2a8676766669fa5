shim_sources += files('autograd.c')
shim_sources += files(
  'cpython.c',
  'python_site.c',
  'stack_site.c',
)
