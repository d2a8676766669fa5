# Each test_NAME.c is one cmocka program.
unit_tests = []
# Only a hang should meet it, also under a sanitizer on a busy machine.
unit_timeout = 180

unit_tests += ['budget', 'policy', 'report_json', 'verdict']
unit_tests += ['escape', 'names', 'render', 'secrets']
unit_tests += ['c_loops', 'origin']
unit_tests += ['cycles', 'environment', 'folding']
unit_tests += ['intervals']
foreach name : unit_tests
  test(name, executable('test_' + name, 'test_@0@.c'.format(name),
                        dependencies: [cli_dep, cmocka_dep]),
       suite: 'unit', timeout: unit_timeout)
endforeach

test('ring', executable('test_ring', 'test_ring.c', '../../preload/core/ring_writer.c',
                        '../../cli/observe/ring_reader.c',
                        include_directories: cli_include,
                        dependencies: [cmocka_dep, threads_dep]),
     suite: 'unit', timeout: unit_timeout)
