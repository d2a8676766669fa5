cli_sources += files(
  'comparison_page.c',
  'findings.c',
  'history.c',
  'page.c',
  'pictures.c',
  'report_page.c',
  'source.c',
  'step_lanes.c',
  'tree.c',
)

# Files of one kind are joined in this order.
page_assets = files(
  'assets/head.html',
  'assets/page.css',
  'assets/findings.css',
  'assets/comparison.css',
  'assets/flame.css',
  'assets/source.css',
  'assets/pictures.css',
  'assets/tree.js',
  'assets/flame.js',
  'assets/page.js',
)
cli_sources += custom_target('page-head', input: page_assets, output: 'page_head.c', capture: true,
                             command: [embed, 'page_head', '@INPUT@'])
