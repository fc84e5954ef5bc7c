/* Runs the kernels of kernels/text/replace.cl. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "base/compat.h"
#include "launch/text/replace.h"
#include "text/encoding.h"
#include "text/html_decode.h"
#include "text/replacer.h"

/* A piece fills whole words of the bitmap of matches. */
#define LEAST_PIECE_BITS 6

struct Replacer
{
	Matcher *matcher;
	HtmlDecoded *html; /* made on first use */

	ArrayType *values; /* what the insertions were made from, or NULL */
	bool are_escaped;
	bool are_respelled;
	DeviceBuffer *insertions;
	DeviceBuffer *insertion_spans;

	DeviceBuffer *starts;
	DeviceBuffer *counts;
	DeviceBuffer *edits;
	uint32 edit_count;
	DeviceBuffer *firsts;
	DeviceBuffer *entries;
	DeviceBuffer *places;
	DeviceBuffer *sizes;
	Packed result;
};

static void
append_escaped(StringInfo out, const char *from, int length)
{
	for (int i = 0; i < length; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (from[i] == '&' || from[i] == '<' || from[i] == '>')
			appendStringInfoString(out, from[i] == '&'   ? "&amp;"
										: from[i] == '<' ? "&lt;"
														 : "&gt;");
		else
			appendStringInfoCharMacro(out, from[i]);
	}
}

static void
upload_insertions(Replacer *replacer, ArrayType *values)
{
	const Matcher *matcher = replacer->matcher;
	int count = ArrayGetNItems(ARR_NDIM(values), ARR_DIMS(values));
	TextSpan *spans = palloc(count * sizeof(TextSpan));
	StringInfoData bytes;

	if (matcher->set->respelled)
		values = respell_array(values, TO_KERNELS);
	initStringInfo(&bytes);
	appendStringInfoString(&bytes, GUARD_TEXT);

	const char *element = ARR_DATA_PTR(values);

	for (int i = 0; i < count; i++, element += INTALIGN(VARSIZE_ANY(element)))
	{
		int length = (int) VARSIZE_ANY_EXHDR(element);

		spans[i].begin = bytes.len;
		if (matcher->options.html)
			append_escaped(&bytes, VARDATA_ANY(element), length);
		else
			appendBinaryStringInfo(&bytes, VARDATA_ANY(element), length);
		spans[i].end = bytes.len;
	}
	buffer_set(replacer->insertions, bytes.data, bytes.len);
	buffer_set(replacer->insertion_spans, spans, count * sizeof(TextSpan));
	pfree(bytes.data);
	pfree(spans);
}

void
replacer_set_values(Replacer *replacer, ArrayType *values, bool is_fixed)
{
	const Matcher *matcher = replacer->matcher;
	ArrayType *old = replacer->values;
	size_t size = ARR_SIZE(values);

	if (old != NULL && replacer->are_escaped == matcher->options.html &&
		replacer->are_respelled == matcher->set->respelled &&
		(is_fixed || (ARR_SIZE(old) == size && memcmp(old, values, size) == 0)))
		return;
	replacer->values = NULL;
	if (old != NULL)
		pfree(old);
	upload_insertions(replacer, values);
	replacer->are_escaped = matcher->options.html;
	replacer->are_respelled = matcher->set->respelled;
	replacer->values = memcpy(MemoryContextAlloc(matcher->run->context, size), values, size);
}

Replacer *
replacer_begin(Matcher *matcher)
{
	Run *run = matcher->run;
	Replacer *replacer = MemoryContextAlloc(run->context, sizeof(Replacer));

	*replacer = (Replacer){.matcher = matcher,
						   .insertions = buffer_create(run),
						   .insertion_spans = buffer_create(run),
						   .starts = buffer_create(run),
						   .counts = buffer_create(run),
						   .edits = buffer_create(run),
						   .firsts = buffer_create(run),
						   .entries = buffer_create(run),
						   .places = buffer_create(run),
						   .sizes = buffer_create(run)};
	packed_init(&replacer->result, run);
	return replacer;
}

static void
list_edits(Replacer *replacer, Packed texts, Slice first)
{
	const Matcher *matcher = replacer->matcher;
	uint32 pieces = (texts.size >> first.piece_bits) + 1;

	/* An empty text at the very end needs a piece too. */
	texts.size++;
	buffer_reserve(replacer->starts, ((size_t) pieces << first.piece_bits) / 8);
	buffer_reserve(replacer->counts, (pieces + 1) * sizeof(u32));
	for (Slice slice = first; matcher_next_slice(matcher, &texts, &slice);)
		launch_replace_count(matcher->run, slice.pieces, slice, matcher->image, matcher->shape,
							 run_stop_flag(matcher->run), texts.bytes, texts.spans,
							 replacer->starts, replacer->counts);

	replacer->edit_count = scan_sum(matcher->run, replacer->counts, pieces);
	buffer_reserve(replacer->edits, replacer->edit_count * sizeof(Edit));
	buffer_reserve(replacer->firsts, texts.count * sizeof(u32));
	for (Slice slice = first; matcher_next_slice(matcher, &texts, &slice);)
		launch_replace_list(matcher->run, slice.pieces, slice, matcher->image, matcher->shape,
							run_stop_flag(matcher->run), texts.bytes, texts.spans, replacer->starts,
							replacer->counts, replacer->edits, replacer->firsts);
}

/* Leaves where each edit's output goes in `places`. */
static void
place_edits(Replacer *replacer, const Packed *source)
{
	Run *run = source->run;
	const HtmlDecoded *html = replacer->html;
	uint32 count = replacer->edit_count;

	/* A square root balances the walks within groups against the one across them. */
	uint32 bits = pg_ceil_log2_32(count) / 2;
	uint32 groups = ((count - 1) >> bits) + 1;

	buffer_reserve(replacer->entries, groups * sizeof(u32));
	buffer_reserve(replacer->places, ((size_t) count + 1) * sizeof(u32));
	launch_replace_link(run, groups, replacer->edits, count, bits, replacer->entries);
	launch_replace_enter(run, 1, replacer->edits, count, bits, replacer->entries);
	if (replacer->matcher->options.html)
		launch_replace_locate(run, count, replacer->edits, source->bytes, html->texts.bytes,
							  html->anchors, html->anchor_count);
	launch_replace_measure(run, groups, source->bytes, source->spans, replacer->insertions,
						   replacer->insertion_spans, replacer->edits, count, bits,
						   replacer->entries, replacer->places);
	scan(run, replacer->places, count, SCAN_SUM);
}

Packed *
replacer_apply(Replacer *replacer)
{
	const Matcher *matcher = replacer->matcher;
	const Packed *source = &matcher->batch;
	Run *run = matcher->run;
	Packed *result = &replacer->result;
	Slice slice = matcher_slices(matcher, source);
	uint32 bits = slice.piece_bits = Max(slice.piece_bits, LEAST_PIECE_BITS);

	if (matcher->options.html)
	{
		if (replacer->html == NULL)
			replacer->html = html_decode_begin(run);
		html_decode(replacer->html, source);
	}
	list_edits(replacer, matcher->options.html ? replacer->html->texts : *source, slice);
	place_edits(replacer, source);

	buffer_reserve(replacer->sizes, (source->count + 1) * sizeof(u32));
	launch_replace_size(run, source->count, source->count, replacer->edit_count, replacer->firsts,
						replacer->places, replacer->sizes);
	packed_allocate(result, replacer->sizes, source->count);
	launch_replace_write(run, ((result->size - 1) >> bits) + 1, bits, source->bytes, source->spans,
						 source->count, replacer->insertions, replacer->insertion_spans,
						 replacer->edits, replacer->edit_count, replacer->firsts, replacer->places,
						 replacer->sizes, result->bytes);
	return result;
}
