static_libs = get_option('static_libs')
jansson_dep = dependency('jansson', version: '>= 2.11', static: static_libs)
zstd_dep = dependency('libzstd', version: '>= 1.4', static: static_libs)
minizip_dep = dependency('minizip', static: static_libs)
iberty_dep = cc.find_library('iberty', static: true)
libdw_dep = dependency('libdw', required: get_option('libdw'), static: static_libs)
cc.has_header('uthash.h', required: true)

cli_include = include_directories('.', '../preload')
libelf_dep = dependency('libelf', required: libdw_dep.found(), static: static_libs)
cli_deps = [jansson_dep, zstd_dep, minizip_dep, iberty_dep, libdw_dep, libelf_dep, threads_dep,
            cc.find_library('m')]
cli_args = ['-DPRIVATE_LIBDIR_FROM_BINDIR="@0@"'.format(from_bindir['libexec']),
            '-DDATADIR_FROM_BINDIR="@0@"'.format(from_bindir['share'])]

cli_sources = protocol_sources
embed = [find_program('python3', native: true), files('embed.py')]
# Each may include only those before it; scripts/check-includes allows no circle.
foreach folder : ['util', 'model', 'record', 'resolve', 'words', 'policy', 'rules', 'findings',
                  'json', 'render', 'fold', 'query', 'observe', 'exercises', 'commands']
  subdir(folder)
endforeach

cli_library = static_library('gpuflight-cli', cli_sources, c_args: cli_args,
                             include_directories: cli_include, dependencies: cli_deps)
cli_dep = declare_dependency(link_with: cli_library, include_directories: cli_include,
                             dependencies: cli_deps)

install_data('gpuflight.bash', rename: 'gpuflight',
             install_dir: share_dir / 'bash-completion/completions')
