cli_sources += files('allow.c', 'amounts.c', 'changes.c', 'ranking.c', 'verdict.c')
