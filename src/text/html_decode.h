/* HTML as gpu_replace searches it; see kernels/text/html_decode.cl. */
#ifndef GPUXML_TEXT_HTML_DECODE_H
#define GPUXML_TEXT_HTML_DECODE_H

#include "text/html_pieces.h"

typedef struct HtmlDecoded
{
	Packed texts; /* bytes, spans, count and size */
	DeviceBuffer *anchors;
	uint32 anchor_count;

	HtmlPieces cut;
	DeviceBuffer *offsets;
	DeviceBuffer *anchor_offsets;
} HtmlDecoded;

/* The result is freed with the run. */
extern HtmlDecoded *html_decode_begin(Run *run);

/* Queues decoding a batch of UTF-8 texts. */
extern void html_decode(HtmlDecoded *decoded, const Packed *source);

#endif
