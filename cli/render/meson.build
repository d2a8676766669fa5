cli_sources += files(
  'annotations.c',
  'card.c',
  'diff_text.c',
  'folded.c',
  'junit.c',
  'markdown.c',
  'markup.c',
  'table.c',
  'tables.c',
  'terminal.c',
  'text.c',
  'trace.c',
  'view.c',
)
subdir('page')
