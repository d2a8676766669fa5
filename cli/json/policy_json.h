/* The policy as a saved report holds it, and budgets. */
#pragma once

#include "policy/budget.h"
#include "json/schema.h"

/* For a `struct policy *`. */
extern const struct json_shape json_policy;

/* Fills a new budget. On bad input it gives the cause, which the caller frees. */
char *budget_parse(struct budget *budget, const char *text, size_t size);
void budget_write(const struct budget *budget, FILE *out);

/* Whether both say the same. */
bool policy_equal(const struct policy *a, const struct policy *b);
