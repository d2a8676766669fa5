cli_sources += files(
  'annotations.c',
  'chart.c',
  'html.c',
  'html_pictures.c',
  'junit.c',
  'markdown.c',
  'sentences.c',
  'table.c',
  'tables.c',
  'text.c',
  'trace.c',
  'view.c',
)
