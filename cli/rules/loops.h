/* The loop rule. loop_table.c finds the row that fits each loop, loop_words.c describes the loop,
 * and loop_rule.c makes findings of them. */
#pragma once

#include "model/loop_tree.h"
#include "rules/rule.h"

/* Makes the `loops` of each region that still has its tree. */
void loop_table_apply(struct report *report);
/* Sets the sites and the texts of `figures`, which has its kind and counts. */
void loop_words_fill(struct arena *memory, const struct loop_node *loop,
                     struct source_loop *figures);
/* Adds a finding with this code if the rule calls something in the region a loop, or gives NULL.
 * `format` takes one %s: the loop in words, with its figures. */
struct finding *loop_rule_find(struct report *report, struct findings *list,
                               const struct region *region, enum loop_rule rule, const char *code,
                               const char *format);
