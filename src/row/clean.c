/* Applies the options trim, null and missing to a batch's cells, where the parser has not. */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "launch/tuple/clean.h"
#include "row/clean.h"

struct Cleaner
{
	Run *run;
	uint32 columns;
	DeviceBuffer *rules;
	DeviceBuffer *nulls; /* those of `null`, and then those of `missing` */
};

/* Returns the size of the list so far. */
static uint32
append_texts(StringInfo list, const List *texts)
{
	ListCell *cell;

	foreach (cell, texts)
	{
		size_t length = strlen(lfirst(cell));

		Assert(length <= PG_UINT8_MAX);
		appendStringInfoChar(list, (char) length);
		appendStringInfoString(list, lfirst(cell));
	}
	return list->len;
}

Cleaner *
cleaner_create(Run *run, const ColumnType *types, int columns, const ValueOptions *options)
{
	if (columns == 0 || (!options->trims && options->nulls == NIL && options->missing == NIL))
		return NULL;

	Cleaner *cleaner = palloc(sizeof(Cleaner));
	CleanRule *rules = palloc(columns * sizeof(CleanRule));
	StringInfoData list;

	initStringInfo(&list);

	uint32 for_strings = append_texts(&list, options->nulls);
	uint32 for_others = append_texts(&list, options->missing);

	for (int i = 0; i < columns; i++)
	{
		bool is_string = types[i].column->is_string;

		rules[i] = (CleanRule){.nulls_size = is_string ? for_strings : for_others,
							   .compares_trimmed = options->trims || !is_string,
							   .trims = options->trims};
	}
	*cleaner = (Cleaner){run, columns, buffer_create(run), buffer_create(run)};
	buffer_set(cleaner->rules, rules, columns * sizeof(CleanRule));
	buffer_set(cleaner->nulls, list.data, list.len + 1);
	return cleaner;
}

void
cleaner_queue(const Cleaner *cleaner, const CellBatch *cells)
{
	if (cleaner != NULL)
		launch_clean_cell(cleaner->run, cells->rows * cleaner->columns, cells->cells,
						  cells->window->buffer, cells->scratch, cleaner->rules, cleaner->nulls,
						  cleaner->columns, buffer_extent(cells->window->buffer),
						  buffer_extent(cells->scratch));
}
