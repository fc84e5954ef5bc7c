/* Sorts documents of TSV and CSV by how they begin, and surveys those that begin alike. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/value.h"
#include "utils/memutils.h"

#include "api/import/append.h"
#include "api/import/batches.h"
#include "api/import/naming.h"
#include "api/import/types.h"
#include "base/settings.h"
#include "format/delimited/line.h"

/* What is looked at to find a document's header. It grows if the first lines are longer. */
#define HEAD_SIZE (256 * 1024)
#define MAX_HEAD_SIZE (256 * 1024 * 1024)

#define MAX_BATCHES 1000

typedef struct Sorting
{
	const ImportRequest *request;
	MemoryContext context;
	MemoryContext scratch;    /* for one document */
	const List *column_names; /* of the table that is appended to */
	List *batches;
	int64 documents;
	bool may_grow;
	bool needs_more; /* than the heads hold */
} Sorting;

static bool
are_alike(const Arrangement *a, const Arrangement *b)
{
	if (a->csv != b->csv || a->width != b->width ||
		compareJsonbContainers(&a->options->root, &b->options->root) != 0)
		return false;
	for (uint32 i = 0; i < a->width; i++)
		if (strcmp(a->headings[i], b->headings[i]) != 0)
			return false;
	return true;
}

static Batch *
add_batch(Sorting *s, const DocumentHead *head, const Arrangement *arrangement)
{
	MemoryContext caller = MemoryContextSwitchTo(s->context);
	Batch *batch = palloc0(sizeof(Batch));
	Arrangement *a = &batch->arrangement;

	if (list_length(s->batches) == MAX_BATCHES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the documents begin in more than %d different ways", MAX_BATCHES));
	*a = *arrangement;
	a->options = DatumGetJsonbPCopy(JsonbPGetDatum(a->options));
	a->headings = palloc(a->width * sizeof(char *));
	for (uint32 i = 0; i < a->width; i++)
		a->headings[i] = pstrdup(arrangement->headings[i]);
	batch->start = memcpy(palloc(a->header_limit), head->text, a->header_limit);
	batch->file = head->where.file != NULL ? pstrdup(head->where.file) : NULL;
	initStringInfo(&batch->documents);
	s->batches = lappend(s->batches, batch);
	MemoryContextSwitchTo(caller);
	return batch;
}

static void
raise_sample_problem(const DocumentHead *head, Sample *sample)
{
	Location where = head->where;

	where.line += count_line_breaks(head->text, 0, sample->problem.offset);
	sample->problem.context = psprintf("%s %s", sample->csv ? "CSV" : "TSV", location_text(&where));
	problem_raise(&sample->problem);
}

/* Read as lines, another format would give nonsense, and its first line only a column's name. */
static void
refuse_other_formats(const DocumentHead *head)
{
	if (head_is_xml(head) || head_is_json(head))
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				head_is_xml(head) ? errmsg("the source holds both delimited text and XML")
								  : errmsg("the document is JSON, not XML or delimited text"),
				errhint("The option \"members\" picks the files of an archive, and \"format\" "
						"overrules the content."),
				errcontext("%s", location_text(&head->where)));
}

/* Where the lines leave the header in doubt, the table that they are appended to settles it. */
static Arrangement
arrange_for_table(const DocumentHead *head, Sample *sample, const List *names)
{
	Arrangement a = find_arrangement(head, sample);
	const SampleLine *first = linitial(sample->lines);
	uint32 known = 0;

	if (names == NIL || sample->style.header != HEADER_AUTO ||
		(a.has_header && (!a.is_header_a_guess || a.title_size > 0)))
		return a;
	for (uint32 i = 0; i < first->used_count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		known += list_member(names, makeString(name_from_text(first->fields[i].text)));
	}
	if (2 * known > first->used_count)
		sample->style.header = HEADER_IGNORE;
	else if (known == 0 && a.width == (uint32) list_length(names))
		sample->style.header = HEADER_FALSE;
	return find_arrangement(head, sample);
}

/* NULL for a document that has no rows. */
static Batch *
batch_for(Sorting *s, const DocumentHead *head)
{
	ListCell *cell;

	foreach (cell, s->batches)
	{
		Batch *batch = lfirst(cell);
		uint32 size = batch->arrangement.header_limit;

		if (batch->arrangement.has_header && size <= head->size &&
			(batch->start[size - 1] == '\n' || size == head->size) &&
			memcmp(batch->start, head->text, size) == 0)
			return batch;
	}

	if (s->request->format == NULL)
		refuse_other_formats(head);

	Sample *sample = sample_best_dialect(head, s->request->format, s->request->options);

	s->needs_more = !head->is_whole && s->may_grow && list_length(sample->lines) < 3 &&
					sample->problem.message == NULL;
	if (sample->lines == NIL && sample->problem.message != NULL)
		raise_sample_problem(head, sample);
	if (sample->lines == NIL && !s->needs_more && sample->has_broken_lines)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("no line of the document's start can be split into fields"),
				errhint("If quotes are data, set the option \"quote\" to \"\"."),
				errcontext("%s", location_text(&head->where)));
	if (sample->lines == NIL && !s->needs_more && !head->is_whole)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("no row ends in the document's first %u bytes", head->size),
				errcontext("%s", location_text(&head->where)));
	if (sample->lines == NIL || s->needs_more)
		return NULL;

	Arrangement arrangement = arrange_for_table(head, sample, s->column_names);

	foreach (cell, s->batches)
		if (are_alike(&((Batch *) lfirst(cell))->arrangement, &arrangement))
			return lfirst(cell);
	return add_batch(s, head, &arrangement);
}

static bool
sort_document(const DocumentHead *head, void *argument)
{
	Sorting *s = argument;
	MemoryContext caller = MemoryContextSwitchTo(s->scratch);
	Batch *batch = batch_for(s, head);

	MemoryContextSwitchTo(caller);
	MemoryContextReset(s->scratch);
	s->documents++;
	if (batch != NULL)
		appendStringInfo(&batch->documents, "%s%lld", batch->documents.len > 0 ? "," : "",
						 (long long) head->where.document);
	return !s->needs_more;
}

/* Reads the options that bear on the survey, and refuses those that no load would take. */
static void
read_options(ImportRequest *request, InputOptions *input)
{
	Style style;

	style_read(&style, NULL, request->format == NULL || strcmp(request->format, "csv") == 0,
			   request->unread);
	input_options_read(input, request->unread);
	options_finish(request->unread);
	if (style.has_fields)
		option_error("fields", "left out where the columns are found from the source");
	if (request->row_path != NULL)
		option_error("row_path", "left out for TSV and CSV");
	request->survey.values = style.values;
	use_usual_missing_values(request);
}

static Sorting
sort_documents(const ImportRequest *request, const InputOptions *input, const List *column_names)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml head", ALLOCSET_DEFAULT_SIZES);
	Sorting s = {.needs_more = true};

	for (uint32 size = HEAD_SIZE; s.needs_more; size *= 4)
	{
		s = (Sorting){request, CurrentMemoryContext, scratch, column_names,
					  .may_grow = size < (uint32) Min(gpuxml_max_record_size, MAX_HEAD_SIZE)};
		visit_heads(request->source, input, size, sort_document, &s);
	}
	MemoryContextDelete(scratch);
	if (s.batches == NIL && !request->appends)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("the source holds no line to make a table from"));
	return s;
}

/* The fields are read as text, so options about values would name columns that are not there. */
static DelimitedSurvey
survey_with(const ImportRequest *request, const Arrangement *a)
{
	static const char *const about_values[] = {"decimal", "date_order", "formats"};
	Jsonb *options = a->options;

	for (size_t i = 0; i < lengthof(about_values); i++)
		options = options_without(options, about_values[i]);
	return delimited_survey(request->source, a->csv, a->width, options, &request->survey);
}

void
batch_note(Design *design, const Batch *batch, const char *sentence)
{
	char *text =
		batch->file != NULL ? psprintf("%s: %s", batch->file, sentence) : pstrdup(sentence);

	design->notes = lappend(design->notes, text);
}

static void
widen(Arrangement *a, uint32 width)
{
	a->headings = repalloc(a->headings, width * sizeof(char *));
	while (a->width < width)
		a->headings[a->width++] = "";
}

/*
 * A short row loses nothing, and is let in. A long one under a header has more likely a delimiter
 * without quotes, and its values in the wrong places, so the caller has to allow those.
 */
static void
make_room_for_bad_row(Design *design, const ImportRequest *request, Batch *batch)
{
	Arrangement *a = &batch->arrangement;
	Problem *problem = &batch->survey.problem;
	uint32 width = batch->survey.bad_width;
	Options *given = options_begin(request->options);
	bool may_be_long = option_bool(given, "ragged", !a->has_header);

	if (width > a->width && width <= MAX_FIELDS && may_be_long)
		widen(a, Min(Max(width, a->width + a->width / 2), MAX_FIELDS));
	else if (width < a->width && !has_option(a->options, "ragged"))
	{
		a->options = options_with(a->options, "ragged", "true");
		batch_note(design, batch, "Some rows lack their last fields, which are NULL.");
	}
	else
	{
		if (width > a->width)
			problem->hint =
				"A delimiter inside a value must be quoted. If rows may have more fields "
				"than the header, set the option \"ragged\" to true.";
		problem_raise(problem);
	}
}

static void
survey_batch(Design *design, const ImportRequest *request, Batch *batch, bool is_only)
{
	Arrangement *a = &batch->arrangement;

	if (!is_only)
		a->options = options_with(a->options, "documents", psprintf("[%s]", batch->documents.data));
	while ((batch->survey = survey_with(request, a)).problem.message != NULL)
		make_room_for_bad_row(design, request, batch);
	if (a->is_header_a_guess)
		batch_note(
			design, batch,
			"The first line is taken for a header. If it is a row, set \"header\" to false.");
	if (has_option(a->options, "comment") && !has_option(request->options, "comment"))
		batch_note(design, batch, "Lines that begin with # are taken for comments.");
}

List *
batches_survey(Design *design, ImportRequest *request, int64 *documents)
{
	InputOptions input;
	ListCell *cell;

	read_options(request, &input);

	Oid relid = request->appends && request->table != NULL ? existing_table(design, request->table)
														   : InvalidOid;
	Sorting sorting =
		sort_documents(request, &input, OidIsValid(relid) ? existing_column_names(relid) : NIL);

	foreach (cell, sorting.batches)
		survey_batch(design, request, lfirst(cell), list_length(sorting.batches) == 1);
	*documents = sorting.documents;
	return sorting.batches;
}
