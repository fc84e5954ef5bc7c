/* Launches the kernels for columns that no single field fills. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "format/delimited/extras.h"
#include "launch/delimited/extras.h"

struct Extras
{
	Run *run;
	const Columns *columns;
	bool wants_lines;
	bool wants_files;

	StringInfoData part_list;
	StringInfoData name_list;
	bool is_uploaded; /* those two, for the current window */

	DeviceBuffer *roles;
	DeviceBuffer *parts;
	DeviceBuffer *names;
	DeviceBuffer *lines;
	DeviceBuffer *places;
	DeviceBuffer *texts;
	DeviceBuffer *cells;
};

Extras *
extras_create(Run *run, const Columns *columns)
{
	int count = columns->shape->column_count;

	if (columns->field_columns == count)
		return NULL;

	Extras *e = palloc0(sizeof(Extras));
	DeviceBuffer **buffers[] = {&e->roles,  &e->parts, &e->names, &e->lines,
								&e->places, &e->texts, &e->cells};

	e->run = run;
	e->columns = columns;
	for (int i = 0; i < count; i++)
	{
		e->wants_lines |= columns->roles[i] == ROLE_LINE;
		e->wants_files |= columns->roles[i] == ROLE_FILE;
	}
	initStringInfo(&e->part_list);
	initStringInfo(&e->name_list);
	for (size_t i = 0; i < lengthof(buffers); i++)
		*buffers[i] = buffer_create(run);
	buffer_set(e->roles, columns->roles, count * sizeof(uint32));
	return e;
}

void
extras_clear(Extras *e)
{
	resetStringInfo(&e->part_list);
	resetStringInfo(&e->name_list);
	e->is_uploaded = false;
}

uint32
extras_add(Extras *e, const Part *part, const FieldMap *map)
{
	ExtrasPart added = {.line = part->line,
						.begin = part->begin,
						.file = NONE,
						.keys = e->name_list.len,
						.key_count = map->key_count};

	if (map->key_count > 0)
		appendBinaryStringInfo(&e->name_list, map->keys, (int) map->keys_size);
	if (e->wants_files && part->file != NULL)
	{
		added.file = e->name_list.len;
		appendStringInfoString(&e->name_list,
							   pg_server_to_any(part->file, (int) strlen(part->file), PG_UTF8));
		added.file_size = e->name_list.len - added.file;
	}
	appendBinaryStringInfo(&e->part_list, (const char *) &added, sizeof(added));
	return e->name_list.len - added.keys;
}

static void
upload_window(Extras *e, Window *window)
{
	uint32 blocks = window->end / 64 - ((ExtrasPart *) e->part_list.data)->begin / 64 + 1;

	buffer_set(e->parts, e->part_list.data, e->part_list.len);
	buffer_set(e->names, e->name_list.data, e->name_list.len + 1);
	if (e->wants_lines)
	{
		buffer_reserve(e->lines, (blocks + (size_t) 1) * sizeof(uint32));
		launch_extras_count_lines(e->run, blocks, window->buffer, e->parts, e->lines, window->end);
		scan(e->run, e->lines, blocks, SCAN_SUM);
	}
	e->is_uploaded = true;
}

void
extras_fill(Extras *e, CellBatch *batch, uint32 width, int64 first_row)
{
	DeviceBuffer *text = batch->window->buffer;
	ExtrasBatch about = {.first_row = first_row,
						 .columns = e->columns->shape->column_count,
						 .width = width,
						 .part_count = e->part_list.len / sizeof(ExtrasPart),
						 .end = batch->window->end};

	if (!e->is_uploaded)
		upload_window(e, batch->window);
	buffer_reserve(e->places, (batch->rows + (size_t) 1) * sizeof(uint32));
	launch_extras_measure(e->run, batch->rows, text, batch->scratch, e->names, e->roles, e->lines,
						  e->parts, batch->spans, batch->cells, about, e->places);

	uint32 size = scan_sum(e->run, e->places, batch->rows);

	if (size > CELL_LENGTH(NONE))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the values for option \"unknown_into\" exceed 1 GB in one batch"));
	buffer_reserve(e->texts, size + (size_t) 1);
	buffer_reserve(e->cells, (size_t) batch->rows * about.columns * sizeof(Cell));
	launch_extras_write(e->run, batch->rows, text, batch->scratch, e->names, e->roles, e->lines,
						e->parts, batch->spans, batch->cells, about, e->places, e->texts, e->cells);
	batch->cells = e->cells;
	batch->scratch = e->texts;
}
