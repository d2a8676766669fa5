cli_sources += files(
  'advice.c',
  'budget_rule.c',
  'culprits.c',
  'cycles.c',
  'growth.c',
  'growth_rule.c',
  'limit_rule.c',
  'shape_rule.c',
  'share_rule.c',
  'verdict.c',
  'visit_rule.c',
)
