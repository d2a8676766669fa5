/* One numbered finding of the terminal report. */
#ifndef GPUFLIGHT_TEXT_ITEM_H
#define GPUFLIGHT_TEXT_ITEM_H

#include "render/ranking.h"
#include "render/terminal.h"

void text_put_item(struct terminal *terminal, const struct view *view, const struct item *item,
                   size_t number);
/* Its title, line and cost alone. */
void text_put_item_briefly(struct terminal *terminal, const struct view *view,
                           const struct item *item, size_t number);

#endif
