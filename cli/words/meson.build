cli_sources += files('codes.c', 'idle_causes.c', 'names_on_line.c', 'phrases.c')
cli_sources += custom_target('codes-page', input: '../../docs/codes.md', output: 'codes_page.c',
                             capture: true, command: [embed, 'codes_page', '@INPUT@'])
