/* HTML on a device. */
#ifndef GPUXML_TEXT_HTML_H
#define GPUXML_TEXT_HTML_H

#include "text/packed.h"

typedef struct Html Html;

/* Uploads the tables, so keep the result for as long as the run. It is freed with the run. */
extern Html *html_begin(Run *run);

/*
 * Queues writing what gpu_html_text() gives for each text of a batch, in the same order. Of
 * `source` it reads bytes, spans, host_spans, count and size. The result has bytes, spans, count
 * and size, stays on the device, and is good until the next call.
 */
extern Packed *html_visible_text(Html *html, const Packed *source);

#endif
