/* Cuts rows out of a window for libxml2, and gathers what it makes of them. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "format/xml/evaluated.h"
#include "format/xml/evaluator.h"

struct Evaluated
{
	Scanner *scanner;
	Evaluator *evaluator;
	MemoryContext row_context;
	RowDocument document;
	StringInfoData cells; /* and their text */
	uint32 width;         /* of a row of them */
	DeviceBuffer *shared_cells;

	/* The backend's side of the scanner's buffers. */
	const XmlNode *nodes;
	const XmlAttribute *attributes;
	uint32 *rows;
};

Evaluated *
evaluated_create(Scanner *scanner)
{
	MemoryContext caller = MemoryContextSwitchTo(scanner->run->context);
	Evaluated *e = palloc0(sizeof(Evaluated));

	e->scanner = scanner;
	e->evaluator = evaluator_create(scanner->program);
	e->row_context =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml evaluated row", ALLOCSET_DEFAULT_SIZES);
	e->shared_cells = buffer_create(scanner->run);
	initStringInfo(&e->document.text);
	initStringInfo(&e->cells);
	MemoryContextSwitchTo(caller);
	return e;
}

/* Past the limit one byte more is enough for the evaluator to refuse the row. */
static void
append_text(Evaluated *e, uint32 begin, uint32 end)
{
	StringInfo out = &e->document.text;

	appendBinaryStringInfo(out, e->scanner->window->text + begin,
						   (int) Min(end - begin, (uint32) (MAX_EVALUATED_BYTES + 1 - out->len)));
}

static void
append_end_tag(Evaluated *e, const XmlNode *element)
{
	if (e->document.text.len >= MAX_EVALUATED_BYTES || (element->flags & NODE_EMPTY_TAG))
		return;
	appendStringInfo(&e->document.text, "</%.*s>", element->name_length,
					 e->scanner->window->text + element->begin + 1);
}

static uint32
item_begin(const Evaluated *e, uint32 item)
{
	uint32 count = e->scanner->view.node_count;

	return item < 2 * count ? e->nodes[item % count].begin : e->attributes[item - 2 * count].begin;
}

/* See kernels/xml/tree.h for how items are numbered. */
static void
cut_out_row(Evaluated *e, uint32 item)
{
	uint32 count = e->scanner->view.node_count;
	const XmlAttribute *attribute = item >= 2 * count ? &e->attributes[item - 2 * count] : NULL;
	const XmlNode *node = &e->nodes[attribute != NULL ? attribute->owner : item % count];
	bool is_element = node->flags & NODE_ELEMENT;
	const XmlNode **chain = palloc(node->depth * sizeof(XmlNode *));
	int shells = node->depth - 1;

	chain[shells] = node;
	for (int i = shells; i > 0; i--)
		chain[i - 1] = &e->nodes[chain[i]->parent];
	resetStringInfo(&e->document.text);
	for (int i = 0; i < shells; i++)
		append_text(e, chain[i]->begin, chain[i]->content);
	append_text(e, node->begin, attribute != NULL ? node->content : node->close);
	for (int i = shells - !is_element; i >= 0; i--)
		append_end_tag(e, chain[i]);
	e->document.depth = attribute != NULL || item < count ? node->depth : 0;
	e->document.attribute =
		attribute == NULL
			? NULL
			: pnstrdup(e->scanner->window->text + attribute->begin, attribute->name_length);
}

/* Leaves the row's context current. */
static bool
open_row(Evaluated *e, uint32 item)
{
	CHECK_FOR_INTERRUPTS();
	MemoryContextSwitchTo(e->row_context);
	MemoryContextReset(e->row_context);
	cut_out_row(e, item);
	return evaluator_open(e->evaluator, &e->document);
}

static void
fail_at_row(Evaluated *e, uint32 item)
{
	Problem problem = evaluator_problem(e->evaluator);

	problem.message = pstrdup(problem.message);
	fail_at_offset(e->scanner, item_begin(e, item), problem);
}

static void
filter_rows(Evaluated *e, uint32 table)
{
	MemoryContext caller = CurrentMemoryContext;
	uint32 *tally = scanner_tally(e->scanner, table);
	uint32 *rows = e->rows + tally[TALLY_FIRST_ROW];
	uint32 kept = 0;

	for (uint32 i = 0; i < tally[TALLY_ROWS]; i++)
	{
		bool passes;
		bool is_judged = open_row(e, rows[i]) && evaluator_filter(e->evaluator, table, &passes);

		MemoryContextSwitchTo(caller);
		if (!is_judged)
		{
			fail_at_row(e, rows[i]);
			tally[TALLY_OPEN_ROW] = NONE;
			break;
		}
		if (passes)
			rows[kept++] = rows[i];
	}
	if (tally[TALLY_OPEN_ROW] != NONE)
		tally[TALLY_OPEN_ROW] -= tally[TALLY_ROWS] - kept;
	tally[TALLY_ROWS] = kept;
	buffer_upload(e->scanner->rows, tally[TALLY_FIRST_ROW] * sizeof(uint32), kept * sizeof(uint32));
	buffer_set(e->scanner->shared_status, e->scanner->status, e->scanner->status_size);
}

void
evaluated_enter_window(Evaluated *e)
{
	Scanner *s = e->scanner;
	const uint32 *last = scanner_tally(s, s->layout.table_count - 1);

	buffer_download(s->nodes, 0, s->view.node_count * sizeof(XmlNode));
	buffer_download(s->attributes, 0, s->view.attribute_count * sizeof(XmlAttribute));
	buffer_download(s->rows, 0,
					((size_t) last[TALLY_FIRST_ROW] + last[TALLY_ROWS]) * sizeof(uint32));
	run_wait(s->run);
	e->nodes = buffer_host(s->nodes);
	e->attributes = buffer_host(s->attributes);
	e->rows = buffer_host(s->rows);
	for (uint32 i = 0; i < s->layout.table_count; i++)
		if (s->program->labels[s->program->column_count + i].full_path != NULL)
			filter_rows(e, i);
}

/* A cell that is CELL_MISSING has no match, and one that is CELL_NULL has a match that is nil. */
static bool
evaluate_row(Evaluated *e, const XmlRowSet *table, uint32 item, uint32 row)
{
	if (!open_row(e, item))
		return false;
	for (uint32 i = 0; i < table->column_count; i++)
	{
		Cell cell = {e->cells.len, CELL_MISSING};

		if (e->scanner->program->columns[table->columns + i].source == FROM_LIBRARY)
			switch (evaluator_column(e->evaluator, table->columns + i, &e->cells))
			{
				case EVALUATION_FAILED:
					return false;
				case EVALUATED_SEVERAL:
					cell = (Cell){SECOND_MATCH(item_begin(e, item), false), CELL_BAD_VALUE};
					break;
				case EVALUATED_TEXT:
					cell.size = e->cells.len - cell.offset;
					break;
				case EVALUATED_NIL:
					cell.size = CELL_NULL;
					break;
				case EVALUATED_NOTHING:
					break;
			}
		((Cell *) e->cells.data)[(size_t) row * e->width + i] = cell;
	}
	return true;
}

uint32
evaluated_prepare(Evaluated *e, XmlSelection selection, uint32 rows, size_t room)
{
	MemoryContext caller = CurrentMemoryContext;
	const XmlRowSet *table = &e->scanner->program->tables[selection.table];
	const uint32 *items = e->rows + selection.first_row;
	int cells_size = (int) ((size_t) rows * table->column_count * sizeof(Cell));
	uint32 done = 0;

	e->width = table->column_count;
	resetStringInfo(&e->cells);
	appendStringInfoSpaces(&e->cells, cells_size);
	while (done < rows && (size_t) (e->cells.len - cells_size) <= room &&
		   evaluate_row(e, table, items[done], done))
		done++;
	MemoryContextSwitchTo(caller);

	/* A row that fails later in the batch is the first of the next, once these have gone out. */
	if (done == 0)
		fail_at_row(e, items[0]);
	else
		buffer_set(e->shared_cells, e->cells.data, e->cells.len);
	return done;
}

DeviceBuffer *
evaluated_cells(const Evaluated *e)
{
	return e->shared_cells;
}

int64
evaluated_count(const Evaluated *e, uint32 rows)
{
	const Cell *cells = (const Cell *) e->cells.data;
	int64 count = 0;

	for (size_t i = 0; i < (size_t) rows * e->width; i++)
		count += CELL_HAS_TEXT(cells[i].size);
	return count;
}
