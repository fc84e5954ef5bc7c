/* HTML as gpu_replace searches it. */
#include "postgres.h"

#include "launch/text/html_decode.h"
#include "text/html_decode.h"

HtmlDecoded *
html_decode_begin(Run *run)
{
	HtmlDecoded *decoded = MemoryContextAlloc(run->context, sizeof(HtmlDecoded));

	*decoded = (HtmlDecoded){.anchors = buffer_create(run),
							 .offsets = buffer_create(run),
							 .anchor_offsets = buffer_create(run)};
	packed_init(&decoded->texts, run);
	html_pieces_init(&decoded->cut, run, true);
	return decoded;
}

void
html_decode(HtmlDecoded *decoded, const Packed *source)
{
	HtmlPieces *cut = &decoded->cut;
	Packed *texts = &decoded->texts;

	html_pieces_measure(cut, source, NULL);
	buffer_reserve(decoded->offsets, (cut->count + 1) * sizeof(u32));
	buffer_reserve(decoded->anchor_offsets, (cut->count + 1) * sizeof(u32));
	launch_html_decode_measure(cut->run, cut->count, source->bytes, source->spans, cut->tables,
							   cut->entities, cut->pieces, decoded->offsets,
							   decoded->anchor_offsets);

	texts->count = source->count;
	texts->size = scan_sum(cut->run, decoded->offsets, cut->count);
	decoded->anchor_count = scan_sum(cut->run, decoded->anchor_offsets, cut->count);
	buffer_reserve(texts->bytes, texts->size);
	buffer_reserve(texts->spans, texts->count * sizeof(TextSpan));
	buffer_reserve(decoded->anchors, 2 * sizeof(u32) * decoded->anchor_count);
	launch_html_decode_write(cut->run, cut->count, source->bytes, source->spans, cut->tables,
							 cut->entities, cut->pieces, cut->count, decoded->offsets,
							 decoded->anchor_offsets, texts->bytes, texts->spans, decoded->anchors);
}
