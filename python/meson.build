# What is installed beside the binaries: the header, the Python package and the judge's data.
data_dir = share_dir / 'gpuflight'
header = meson.project_source_root() / 'preload/gpuflight.h'

# The judge's data, for a gpuflight that runs from the build folder.
run_command('mkdir', '-p', meson.project_build_root() / 'data', check: true)
foreach name, folder : {'exercises': 'kernels/exercises', 'python': 'python'}
  run_command('ln', '-sfnr', meson.project_source_root() / folder,
              meson.project_build_root() / 'data' / name, check: true)
endforeach

install_subdir(meson.project_source_root() / 'kernels/exercises', install_dir: data_dir)
install_data('run_harness.py', install_dir: data_dir / 'python')
install_subdir('gpuflight_harness', install_dir: data_dir / 'python',
               exclude_directories: '__pycache__')

package_home = wheel ? python.get_install_dir() : data_dir / 'python'
caches = ['__pycache__', '_suite/__pycache__']
install_subdir('gpuflight', install_dir: package_home, exclude_directories: caches)
install_data(header, install_dir: package_home / 'gpuflight/include')

if wheel
  # The judge may run a Python in which the wheel is not installed, so it gets a copy. A wheel takes
  # each source path only once: this one goes through the link.
  install_subdir(meson.project_build_root() / 'data/python/gpuflight',
                 install_dir: data_dir / 'python', exclude_directories: caches)
else
  install_headers(header)
  install_data(meson.project_source_root() / 'LICENSE', install_dir: share_dir / 'doc/gpuflight')
  # Relative to the file itself, so that the installed tree can be moved.
  to_include = run_command('realpath', '-ms', '--relative-to',
                           get_option('prefix') / share_dir / 'pkgconfig',
                           get_option('prefix') / get_option('includedir'), check: true)
  configure_file(input: 'gpuflight.pc.in', output: 'gpuflight.pc',
                 configuration: {'VERSION': meson.project_version(),
                                 'TO_INCLUDE': to_include.stdout().strip()},
                 install_dir: share_dir / 'pkgconfig')
endif
if get_option('notices') != ''
  install_data(get_option('notices'), install_dir: share_dir / 'doc/gpuflight')
endif
