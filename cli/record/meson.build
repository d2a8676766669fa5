cli_sources += files('recording.c')
