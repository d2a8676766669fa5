cli_sources += files(
  'budget_file.c',
  'diff.c',
  'explain.c',
  'files.c',
  'finish.c',
  'flags.c',
  'judge.c',
  'outputs.c',
  'precious.c',
  'pytest_record.c',
  'report.c',
  'run.c',
  'scale.c',
  'suite.c',
  'test.c',
  'test_name.c',
  'test_output.c',
)

cli_sources += custom_target('codes-page', input: ['embed.sh', '../../docs/codes.md'],
                             output: 'codes_page.c', capture: true,
                             command: ['sh', '@INPUT0@', 'codes_page', '@INPUT1@'])
