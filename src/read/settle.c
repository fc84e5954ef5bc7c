/* Settles each document's date order and number styles, and keeps account of values in doubt. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "read/reader_state.h"
#include "row/hints.h"
#include "row/text_clues.h"

#define RULED_OUT (CLUE_NUMBER_STYLES | CLUE_DATE_ORDERS)

/*
 * Any row flag but that a number has a decimal point, which is how an open style reads it anyway.
 */
#define CALLS_FOR_SURVEY ((CLUE_ANY & ~CLUE_NOT_COMMA) | ROW_UNSETTLED)

/* A document that has been surveyed. */
typedef struct DocumentStyles
{
	int64 number;
	uint32 watched;  /* the row flags that may mean doubt, in the columns that are still open */
	bool is_unusual; /* some column is not read as under an open style */
	uint8 styles[FLEXIBLE_ARRAY_MEMBER]; /* of the columns of all shapes, one after another */
} DocumentStyles;

struct Settler
{
	MemoryContext context;
	Format *format;
	const TypedShapes *shapes;
	int *first_column; /* by shape, in DocumentStyles.styles; the last entry is their count */

	bool has_unused; /* some column has an open style, but kernels pass over it */

	List *documents;     /* of this source, from the current window's first on, in order */
	int64 last_document; /* that of the last row of the slices so far */
	uint32 watched;      /* of those documents together */

	/* While a document is surveyed. */
	uint32 date_clues;
	uint32 *number_clues; /* by column */

	/* Of the whole statement. */
	uint32 ruled_out;
	Problem doubts[2]; /* the first about a number, and about a date */
};

Settler *
settler_create(Format *format, const TypedShapes *shapes)
{
	Settler *settler = palloc0(sizeof(Settler));

	settler->context = CurrentMemoryContext;
	settler->format = format;
	settler->shapes = shapes;
	settler->first_column = palloc0((shapes->count + 1) * sizeof(int));
	for (int i = 0; i < shapes->count; i++)
		settler->first_column[i + 1] = settler->first_column[i] + shapes->shapes[i].column_count;
	settler->number_clues = palloc(settler->first_column[shapes->count] * sizeof(uint32));
	for (int shape = 0; shape < shapes->count; shape++)
		for (int i = 0; i < shapes->shapes[shape].column_count; i++)
			settler->has_unused |= shapes->shapes[shape].columns[i].is_unused &&
								   shapes->types[shape][i].style == STYLE_OPEN;
	return settler;
}

void
settler_start(Settler *settler)
{
	list_free_deep(settler->documents);
	settler->documents = NIL;
	settler->last_document = 0;
	settler->watched = 0;
}

/* How many of the surveyed documents come before this one. */
static int
documents_before(const Settler *settler, int64 number)
{
	int low = 0;

	for (int high = list_length(settler->documents); low < high;)
	{
		int middle = low + (high - low) / 2;

		if (((DocumentStyles *) list_nth(settler->documents, middle))->number < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const DocumentStyles *
find_document(const Settler *settler, const Part *part)
{
	int place = documents_before(settler, part->document);
	const DocumentStyles *document =
		place < list_length(settler->documents) ? list_nth(settler->documents, place) : NULL;

	return document != NULL && document->number == part->document ? document : NULL;
}

static ColumnStyle
style_in(const Settler *settler, const DocumentStyles *document, int shape, int column)
{
	if (document == NULL)
		return settler->shapes->types[shape][column].style;
	return document->styles[settler->first_column[shape] + column];
}

ColumnStyle
settler_style(Settler *settler, const CellBatch *batch, uint32 offset, int column)
{
	bool may_differ = settler->documents != NIL &&
					  settler->shapes->types[batch->shape][column].style == STYLE_OPEN;

	return style_in(settler,
					may_differ ? find_document(settler, window_part(batch->window, offset)) : NULL,
					batch->shape, column);
}

static uint32
cell_clues(const Settler *settler, HostCells *cells, uint32 row, int column)
{
	const ColumnType *type = &settler->shapes->types[cells->batch->shape][column];
	Cell cell = row_cells(cells, row)[column];

	if (!CELL_HAS_TEXT(cell.size))
		return 0;

	uint32 clues =
		text_clues(type, &settler->format->values, cell_text(cells, cell), CELL_LENGTH(cell.size));

	return clues != 0 && is_bad_row(cells, row) ? 0 : clues;
}

/*
 * The first values that rule readings out decide. Those that contradict them are passed over here,
 * and are errors once their rows are read.
 */
static void
survey_row(void *argument, HostCells *cells, uint32 row)
{
	Settler *settler = argument;
	const ColumnType *types = settler->shapes->types[cells->batch->shape];
	uint32 *number_clues = settler->number_clues + settler->first_column[cells->batch->shape];

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < cells->columns; i++)
	{
		if (types[i].style != STYLE_OPEN)
			continue;

		uint32 *known = holds_dates(&types[i]) ? &settler->date_clues : &number_clues[i];
		uint32 readings = holds_dates(&types[i]) ? CLUE_DATE_ORDERS : CLUE_NUMBER_STYLES;
		uint32 left = readings & ~*known;

		if ((left & (left - 1)) == 0)
			continue;

		uint32 clues = cell_clues(settler, cells, row, i);

		*known |= left & ~clues ? clues : 0;
	}
}

static void
settle_column(DocumentStyles *document, int place, const ColumnType *type, ColumnStyle settled,
			  uint32 doubts)
{
	ColumnStyle style = type->style != STYLE_OPEN ? type->style : settled;

	document->styles[place] = style;
	document->is_unusual |= style != type->style && style != STYLE_POINT;
	if (style == STYLE_OPEN)
		document->watched |=
			ROW_UNSETTLED | (doubts & (holds_dates(type) ? CLUE_DATE_DOUBT : ~CLUE_DATE_DOUBT));
}

/* Turns the clues of a survey into the document's styles. */
static const DocumentStyles *
add_document(Settler *settler, int64 number, bool has_semicolons)
{
	const TypedShapes *shapes = settler->shapes;
	int columns = settler->first_column[shapes->count];
	MemoryContext caller = MemoryContextSwitchTo(settler->context);
	DocumentStyles *document = palloc0(offsetof(DocumentStyles, styles) + columns);
	uint32 all_numbers = 0;

	for (int i = 0; i < columns; i++)
		all_numbers |= settler->number_clues[i];
	for (int shape = 0, place = 0; shape < shapes->count; shape++)
		for (int i = 0; i < shapes->shapes[shape].column_count; i++, place++)
		{
			const ColumnType *type = &shapes->types[shape][i];

			settle_column(document, place, type,
						  holds_dates(type)
							  ? settle_date_order(settler->date_clues)
							  : settle_number_style(settler->number_clues[place], all_numbers),
						  doubt_clues(has_semicolons));
		}
	document->number = number;
	settler->documents =
		list_insert_nth(settler->documents, documents_before(settler, number), document);
	settler->watched |= document->watched;
	settler->ruled_out |= (all_numbers | settler->date_clues) & RULED_OUT;
	MemoryContextSwitchTo(caller);
	return document;
}

/* The rows of a slice that belong to one document. */
typedef struct DocumentRows
{
	const Part *part;
	uint32 first; /* counted from the slice's first */
	uint32 end;
	uint32 flags;
} DocumentRows;

static DocumentRows
rows_of_document(const HostCells *cells, uint32 first)
{
	const Window *window = cells->batch->window;
	DocumentRows rows = {window_part(window, cells->formed[first].begin), first, first, 0};
	bool is_last_part = rows.part == &window->parts[window->part_count - 1];

	do
		rows.flags |= cells->formed[rows.end++].flags;
	while (rows.end < cells->rows &&
		   (is_last_part || cells->formed[rows.end].begin < rows.part->end));
	return rows;
}

/* Whether these are all the rows of a small document, which then need not be parsed again. */
static bool
are_all_rows(const Settler *settler, const HostCells *cells, const DocumentRows *rows)
{
	const Part *part = rows->part;

	return settler->shapes->count == 1 && part->starts && part->ends &&
		   part->end - part->begin < DOCUMENT_HEAD_SIZE &&
		   part->document > settler->last_document &&
		   (rows->end < cells->rows ||
			(cells->batch->is_last && cells->first + cells->rows == cells->batch->rows));
}

static bool
survey_document(Settler *settler, Input *input, Parser *parser, HostCells *cells,
				const DocumentRows *rows)
{
	bool has_all = are_all_rows(settler, cells, rows);
	bool has_semicolons = parser->delimiter_at != NULL &&
						  parser->delimiter_at(parser, cells->formed[rows->first].begin) == ';';

	/* Numbers such as 1.234 are ordinary, unless another value speaks for a decimal comma. */
	if (has_all && !has_semicolons && !settler->has_unused &&
		(rows->flags & CALLS_FOR_SURVEY) == CLUE_POINT_DOUBT)
		return false;
	settler->date_clues = 0;
	memset(settler->number_clues, 0,
		   settler->first_column[settler->shapes->count] * sizeof(uint32));
	for (uint32 i = rows->first; has_all && i < rows->end; i++)
		if (settler->has_unused || (cells->formed[i].flags & (CLUE_ANY | ROW_UNSETTLED)))
			survey_row(settler, cells, cells->first + i);
	if (!has_all)
	{
		size_t size;
		const char *head = input_head(input, rows->part, &size);

		sample_rows(settler->format, settler->shapes, head, size, size == DOCUMENT_HEAD_SIZE,
					survey_row, settler);
	}
	return add_document(settler, rows->part->document, has_semicolons)->is_unusual;
}

static void
forget_documents_before(Settler *settler, const Window *window)
{
	int count = documents_before(settler, window->parts[0].document);
	ListCell *cell;

	if (count == 0)
		return;
	for (int i = 0; i < count; i++)
		pfree(list_nth(settler->documents, i));
	settler->documents = list_delete_first_n(settler->documents, count);
	settler->watched = 0;
	foreach (cell, settler->documents)
		settler->watched |= ((DocumentStyles *) lfirst(cell))->watched;
}

bool
settler_survey(Settler *settler, Input *input, Parser *parser, HostCells *cells, uint32 slice_flags)
{
	const Window *window = cells->batch->window;
	bool has_changed = false;

	cells->wants_all_rows = settler->has_unused;
	forget_documents_before(settler, window);
	if (!(slice_flags & CALLS_FOR_SURVEY) ||
		(window->part_count == 1 && find_document(settler, window->parts) != NULL))
		return false;
	for (uint32 first = 0; first < cells->rows;)
	{
		DocumentRows rows = rows_of_document(cells, first);

		if ((rows.flags & CALLS_FOR_SURVEY) && find_document(settler, rows.part) == NULL)
			has_changed |= survey_document(settler, input, parser, cells, &rows);
		first = rows.end;
	}
	return has_changed;
}

/* The flags that can still tell something. Only the first doubt of each kind is kept. */
static uint32
still_watched(const Settler *settler, uint32 watched)
{
	if (settler->doubts[false].message != NULL)
		watched &= ~(CLUE_NUMBER_DOUBT | CLUE_POINT_DOUBT);
	if (settler->doubts[true].message != NULL)
		watched &= ~CLUE_DATE_DOUBT;
	return watched;
}

void
settler_accept(Settler *settler, const HostCells *cells)
{
	const Window *window = cells->batch->window;

	settler->last_document =
		window_part(window,
					cells->formed != NULL ? cells->formed[cells->rows - 1].begin : window->end)
			->document;
}

uint32
settler_wanted_clues(const Settler *settler, const Window *window)
{
	uint32 news = RULED_OUT & ~settler->ruled_out;

	if (window->part_count == 1 && find_document(settler, window->parts) != NULL)
		return news | still_watched(settler, settler->watched);
	return news | CALLS_FOR_SURVEY;
}

void
settler_apply(Settler *settler, const CellBatch *batch, Layout *layout)
{
	const Window *window = batch->window;
	int columns = settler->shapes->shapes[batch->shape].column_count;
	StringInfoData styles;
	StringInfoData starts;

	if (settler->documents == NIL || columns == 0)
	{
		layout_set_styles(layout, NULL, NULL, 0);
		return;
	}
	initStringInfo(&styles);
	initStringInfo(&starts);
	for (const Part *part = window->parts; part < window->parts + window->part_count; part++)
	{
		const DocumentStyles *document = find_document(settler, part);
		uint32 start = styles.len > 0 ? part->begin : 0;

		for (int i = 0; i < columns; i++)
			appendStringInfoCharMacro(&styles, (char) style_in(settler, document, batch->shape, i));

		/* Documents that follow each other mostly have the same styles. */
		const char *added = styles.data + styles.len - columns;

		if (styles.len > columns && memcmp(added - columns, added, columns) == 0)
			styles.len -= columns;
		else
			appendBinaryStringInfo(&starts, (const char *) &start, sizeof(start));
	}
	layout_set_styles(layout, (uint8 *) styles.data, (uint32 *) starts.data, styles.len / columns);
	pfree(styles.data);
	pfree(starts.data);
}

static void
note_doubt(Settler *settler, HostCells *cells, uint32 row, int column, int64 row_number)
{
	const ColumnType *type = &settler->shapes->types[cells->batch->shape][column];
	Problem *doubt = &settler->doubts[holds_dates(type)];
	Cell cell = row_cells(cells, row)[column];

	if (doubt->message != NULL)
		return;

	MemoryContext caller = MemoryContextSwitchTo(settler->context);

	*doubt = doubt_problem(type, cell_text(cells, cell), CELL_LENGTH(cell.size));
	doubt->context = psprintf(
		"%s %s, column %s", settler->format->name,
		row_text(cells->batch->window, row_span(cells, row).begin, row_number), type->column->name);
	MemoryContextSwitchTo(caller);
}

static void
account_row(Settler *settler, HostCells *cells, uint32 row, int64 row_number)
{
	FormedRow formed = cells->formed[row - cells->first];
	const DocumentStyles *document =
		find_document(settler, window_part(cells->batch->window, formed.begin));

	if (document == NULL || !(formed.flags & still_watched(settler, document->watched)))
		return;
	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < cells->columns; i++)
	{
		if (style_in(settler, document, cells->batch->shape, i) != STYLE_OPEN)
			continue;

		uint32 clues = cell_clues(settler, cells, row, i);

		settler->ruled_out |= clues & RULED_OUT;
		if ((clues & document->watched) &&
			!settler->shapes->shapes[cells->batch->shape].columns[i].is_unused)
			note_doubt(settler, cells, row, i, row_number);
	}
}

void
settler_account(Settler *settler, HostCells *cells, uint32 slice_flags, uint32 first, uint32 end,
				int64 rows_before)
{
	uint32 watched = slice_flags & still_watched(settler, settler->watched);
	uint32 news = slice_flags & RULED_OUT & ~settler->ruled_out;

	/* A filter leaves no rows to look at only if there is nothing else to learn from them. */
	if (cells->formed == NULL)
		settler->ruled_out |= news;
	for (uint32 row = first; cells->formed != NULL && row < end && (watched | news) != 0; row++)
	{
		uint32 flags = cells->formed[row - cells->first].flags;

		settler->ruled_out |= flags & RULED_OUT;
		news &= ~flags;
		if (flags & watched)
		{
			account_row(settler, cells, row, rows_before + row + 1);
			watched = still_watched(settler, watched);
		}
	}
	if (settler->has_unused)
		settler_seek_clues(settler, cells);
}

/* The readings that have to be ruled out, and the one that must not be, to confirm a doubtful
 * value. */
static uint32
rival_readings(bool is_date, uint32 *own)
{
	*own = CLUE_NOT(is_date ? usual_date_order() : STYLE_POINT);
	return (is_date ? CLUE_DATE_ORDERS : CLUE_NUMBER_STYLES) & ~*own;
}

const Problem *
settler_doubt(const Settler *settler)
{
	for (int is_date = 1; is_date >= 0; is_date--)
	{
		uint32 own;
		uint32 rivals = rival_readings(is_date, &own);

		if (settler->doubts[is_date].message != NULL &&
			(settler->ruled_out & (rivals | own)) != rivals)
			return &settler->doubts[is_date];
	}
	return NULL;
}

bool
settler_awaits_clues(const Settler *settler)
{
	const Problem *doubt = settler_doubt(settler);
	uint32 own;

	if (doubt == NULL)
		return false;
	rival_readings(doubt == &settler->doubts[true], &own);
	return !(settler->ruled_out & own);
}

void
settler_seek_clues(Settler *settler, HostCells *cells)
{
	const ColumnType *types = settler->shapes->types[cells->batch->shape];

	for (uint32 row = cells->first;
		 row < cells->first + cells->rows && settler_awaits_clues(settler); row++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < cells->columns; i++)
			if (types[i].style == STYLE_OPEN)
				settler->ruled_out |= cell_clues(settler, cells, row, i) & RULED_OUT;
	}
}
