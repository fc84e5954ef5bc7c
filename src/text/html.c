/* The visible text of HTML, and gpu_html_text(). */
#include "postgres.h"

#include "fmgr.h"

#include "base/compat.h"
#include "base/options.h"
#include "device/rest.h"
#include "launch/text/html.h"
#include "text/html.h"
#include "text/html_pieces.h"

/* What the host device gets through in a millisecond. */
#define HOST_BYTES_PER_MS 1e6

struct Html
{
	HtmlPieces cut;
	DeviceBuffer *drafts;
	DeviceBuffer *sizes;
	Packed visible;
};

/* Kept from one row to the next. */
typedef struct Call
{
	Run *run;
	Html *html; /* NULL until the run is ready */
	Packed batch;
} Call;

Html *
html_begin(Run *run)
{
	Html *html = MemoryContextAlloc(run->context, sizeof(Html));

	html_pieces_init(&html->cut, run, false);
	html->drafts = buffer_create(run);
	html->sizes = buffer_create(run);
	packed_init(&html->visible, run);
	return html;
}

Packed *
html_visible_text(Html *html, const Packed *source)
{
	HtmlPieces *cut = &html->cut;

	html_pieces_measure(cut, source, html->drafts);
	buffer_reserve(html->sizes, (source->count + 1) * sizeof(u32));
	launch_html_join(cut->run, cut->count, cut->pieces, cut->count, html->sizes);
	packed_allocate(&html->visible, html->sizes, source->count);
	launch_html_write(cut->run, cut->count, html->drafts, cut->pieces, html->sizes,
					  html->visible.bytes, html->visible.spans);
	return &html->visible;
}

static Call *
call_on(FmgrInfo *function, Device *device)
{
	if (function->fn_extra == NULL)
		function->fn_extra = MemoryContextAllocZero(function->fn_mcxt, sizeof(Call));

	Call *call = function->fn_extra;

	if (run_resume(&call->run, device, function->fn_mcxt))
		call->html = NULL;
	if (call->html == NULL)
	{
		packed_init(&call->batch, call->run);
		call->html = html_begin(call->run);
	}
	return call;
}

static Datum
extract_text(FunctionCallInfo fcinfo, Texts *texts)
{
	options_finish(options_begin(PG_GETARG_JSONB_P(1)));

	Call *call =
		call_on(fcinfo->flinfo, device_choose(&program_text_html, texts->size / HOST_BYTES_PER_MS));
	TextResult result;

	text_result_begin(&result, texts);
	while (packed_next(&call->batch, texts))
	{
		text_result_add(&result, html_visible_text(call->html, &call->batch));
		if (texts->next < texts->count)
			run_between_batches(call->run);
	}
	run_publish(call->run);
	run_rest(&call->run);
	return text_result_finish(&result);
}

PG_FUNCTION_INFO_V1(gpu_html_text);
Datum
gpu_html_text(PG_FUNCTION_ARGS)
{
	Texts texts;

	texts_from_text(&texts, PG_GETARG_TEXT_PP(0));
	return extract_text(fcinfo, &texts);
}

PG_FUNCTION_INFO_V1(gpu_html_text_many);
Datum
gpu_html_text_many(PG_FUNCTION_ARGS)
{
	Texts texts;

	texts_from_array(&texts, PG_GETARG_ARRAYTYPE_P(0));
	return extract_text(fcinfo, &texts);
}
