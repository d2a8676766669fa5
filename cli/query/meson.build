cli_sources += files('fingerprint.c', 'query.c')
