/* Launches the kernels of index.cl. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "format/xml/scanner.h"
#include "launch/xml/flat.h"
#include "launch/xml/index.h"

/* Bytes per work-item: few on a GPU, to fill it; many on a CPU, so that tags pair up locally. */
#define GPU_CHUNK_SIZE 512
#define CPU_CHUNK_SIZE (16 * 1024)

/* With batches this small, chunks are as small as can be, so that tests meet their edges too. */
#define TINY_BATCH_SIZE 4096
#define TINY_CHUNK_SIZE 64

static void
upload_parts(Scanner *s, int last_part, uint32 end, bool truncated)
{
	StringInfo bytes = &s->staging;
	int64 last_document = s->last_document;
	uint32 skipped = s->skipped_documents;

	resetStringInfo(bytes);
	enlargeStringInfo(bytes, (last_part + 1) * (int) sizeof(XmlPart));
	bytes->len = (last_part + 1) * (int) sizeof(XmlPart);
	for (int i = 0; i <= last_part; i++)
	{
		const Part *part = &s->window->parts[i];
		XmlPart result = {.begin = part->begin,
						  .end = Min(part->end, end),
						  .trusted_end = part->encoding_fixed ? NONE : part->filtered_end,
						  .file = NONE,
						  .starts = part->starts,
						  .ends = part->ends && !(truncated && i == last_part)};

		skipped += Max(part->document - last_document - 1, 0);
		last_document = part->document;
		result.skipped = skipped;
		if (part->file != NULL && s->program != NULL && s->program->wants_files)
		{
			result.file = bytes->len;
			appendStringInfoString(bytes,
								   pg_server_to_any(part->file, (int) strlen(part->file), PG_UTF8));
			result.file_length = bytes->len - result.file;
		}
		((XmlPart *) bytes->data)[i] = result;
	}
	buffer_set(s->parts, bytes->data, bytes->len);
}

static XmlView
view_of(const Scanner *s, int last_part, uint32 end, bool truncated)
{
	const Window *window = s->window;
	XmlView view = {.begin = window->begin,
					.body = window->parts[0].begin,
					.end = end,
					.base = TYPEALIGN_DOWN(64, window->begin),
					.chunk_size = s->run->gpu_shape ? GPU_CHUNK_SIZE : CPU_CHUNK_SIZE,
					.part_count = last_part + 1,
					.outside = s->outside,
					.strict = s->strict,
					.wants_text = s->program != NULL ? s->program->wants_text : 0,
					.complete = window->parts[last_part].ends && !truncated,
					.truncated = truncated};

	if (run_batch_size(s->run) <= TINY_BATCH_SIZE && end - view.base <= 64 * TINY_BATCH_SIZE)
		view.chunk_size = TINY_CHUNK_SIZE;
	view.chunk_count = Max((end - view.base + view.chunk_size - 1) / view.chunk_size, 1);
	return view;
}

void
queue_lexing(Scanner *s, int last_part, uint32 end, bool truncated)
{
	s->view = view_of(s, last_part, end, truncated);
	upload_parts(s, last_part, end, truncated);

	Run *run = s->run;
	size_t count = s->view.chunk_count;

	buffer_reserve(s->bits, (s->view.end / 64 + 1) * sizeof(XmlBits));
	buffer_reserve(s->chunks, count * sizeof(XmlChunk));
	buffer_reserve(s->chunk_counts, (3 * count + 1) * sizeof(uint32));
	buffer_reserve(s->chunk_words, (count + 1) * sizeof(uint32));
	buffer_reserve(s->lows, (count + count / 16 + 2) * sizeof(uint32));
	buffer_reserve(s->shared_status, s->status_size);
	for (uint32 again = 0; again <= (count > 1); again++)
	{
		if (again)
			scan(run, s->chunk_words, count, SCAN_COMPOSE);
		launch_xml_lex(run, count, s->window->buffer, s->bits, s->chunks, s->chunk_counts,
					   s->chunk_words, s->lows, s->view, again);
	}
	scan(run, s->chunk_counts, 3 * count, SCAN_SUM);
	launch_xml_totals(run, 1, s->chunks, s->chunk_counts, s->parts, s->shared_status, s->view,
					  s->status_size / sizeof(uint32));
}

void
queue_indexing(Scanner *s)
{
	Run *run = s->run;
	DeviceBuffer *text = s->window->buffer;

	scanner_read_status(s);
	s->view.stop = s->status->stop;
	s->view.node_count = s->status->node_count;
	s->view.attribute_count = s->status->attribute_count;

	XmlView view = s->view;

	buffer_reserve(s->nodes, (size_t) view.node_count * sizeof(XmlNode));
	buffer_reserve(s->attributes, (size_t) view.attribute_count * sizeof(XmlAttribute));
	launch_xml_parse(run, view.chunk_count, text, s->bits, s->chunks, s->chunk_counts, s->parts,
					 s->nodes, s->attributes, s->chunk_words, s->shared_status, view);
	scan(run, s->chunk_words, view.chunk_count, SCAN_SUM);
	launch_xml_lows(run, view.chunk_count, s->chunks, s->chunk_words, s->lows, view);
	launch_xml_link(run, view.chunk_count, text, s->bits, s->chunks, s->chunk_counts,
					s->chunk_words, s->lows, s->nodes, s->shared_status, view);
	launch_xml_outside(run, view.chunk_count + view.part_count, text, s->chunk_counts, s->lows,
					   s->parts, s->nodes, s->shared_status, view);
	if (s->program != NULL && s->program->shares_values)
		launch_xml_find_overlap(run, view.node_count, s->nodes, s->code, s->shared_status,
								s->layout);
}
