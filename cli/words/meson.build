cli_sources += files('codes.c', 'idle_causes.c', 'names_on_line.c', 'phrases.c')
