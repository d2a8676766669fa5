#ifndef GPUFLIGHT_CALL_PATH_H
#define GPUFLIGHT_CALL_PATH_H

#include "model/work.h"
#include "json/writer.h"

/* Writes "what" the work is, and its "path": the frames that led to it, the outermost first. Each
 * has a "place", or a "file", a "line" and perhaps its "source". One may be "guilty". */
void call_path_write(const struct work *work, struct json_writer *reply);

#endif
