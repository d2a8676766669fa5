subdir('protocol')
shim_sources = protocol_sources + files('verify/verify.c')
foreach folder : ['core', 'loader', 'stacks', 'markers', 'cuda', 'hooks']
  subdir(folder)
endforeach

# Both live inside other programs, so neither takes part in a sanitizer or LTO build.
guest_options = ['b_sanitize=none', 'b_lto=false']

shim = shared_library(
  'gpuflight', shim_sources,
  c_args: cc.get_supported_arguments('-mprfchw', '-fno-tree-slp-vectorize',
                                     '-fasynchronous-unwind-tables'),
  dependencies: [cuda_headers_dep, dl_dep, threads_dep],
  gnu_symbol_visibility: 'hidden',
  # -Bsymbolic: the shim means its own hooks, even where the program defines the same names.
  # The unwinder is linked in, so that no library is loaded in the middle of a launch.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
              '-Wl,-Bsymbolic', '-Wl,-z,nodelete', '-static-libgcc',
              '-Wl,--wrap=dl_iterate_phdr'],
  link_depends: 'exports.map',
  override_options: guest_options,
  install: true, install_dir: private_libdir)

if cc.has_header('cupti_activity.h', args: cuda_args, required: get_option('verify'))
  shared_module(
    'gpuflight-verify', 'verify/cupti_records.c', 'verify/find_cupti.c',
    dependencies: [cuda_headers_dep, dl_dep],
    gnu_symbol_visibility: 'hidden',
    override_options: guest_options,
    install: true, install_dir: private_libdir)
endif
