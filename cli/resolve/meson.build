cli_sources += files('resolver.c', 'lookups.c', 'stacks.c', 'quotation.c')
cli_sources += files('demangle.c', 'names.c')
cli_sources += files('distributions.c', 'origin.c', 'repository.c')
cli_sources += files('c_loops.c', 'c_syntax.c', 'c_tokens.c', 'c_traits.c', 'python_loops.c')
cli_sources += files('call_site.c', 'source_text.c',
                     libdw_dep.found() ? 'debug_info_libdw.c' : 'debug_info_none.c')
