shim_sources += files('autograd.c')
shim_sources += files(
  'bytecode.c',
  'cpython.c',
  'flow.c',
  'frame_memo.c',
  'iterators.c',
  'loop_code.c',
  'native_stack.c',
  'python_code.c',
  'python_nodes.c',
  'python_stack.c',
  'turns.c',
  'witnesses.c',
)
