/* TSV and CSV as a Format: options checked against the columns, and the closing notices. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "format/delimited/parser.h"
#include "launch/delimited/split.h"

#define HOST_MS_PER_BYTE 0.6e-6

static uint32
column_for_field(const DelimitedFormat *format, const char *name)
{
	const char *utf8 = pg_server_to_any(name, (int) strlen(name), PG_UTF8);
	uint32 rival;
	uint32 column = names_find(format->names, utf8, (int) strlen(utf8), &rival);
	List *known = NIL;

	if (column != NONE && rival == NONE)
		return column;
	for (int i = 0; i < format->shape->column_count; i++)
		known = lappend(known, unconstify(char *, format->shape->columns[i].name));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("\"%s\" in option \"fields\" is not one of the columns to fill", name),
			errhint_closest(name, known));
}

static void
map_by_position(DelimitedFormat *format)
{
	const Style *style = &format->style;
	int columns = format->shape->column_count;
	FieldMap *map = &format->by_position;
	bool *is_taken = palloc0(columns * sizeof(bool));

	map->count = style->has_fields ? list_length(style->fields) : columns;
	map->columns = palloc(map->count * sizeof(uint32));
	for (uint32 i = 0; i < map->count; i++)
	{
		const char *name = style->has_fields ? list_nth(style->fields, (int) i) : NULL;
		uint32 column = !style->has_fields ? i
						: name != NULL     ? column_for_field(format, name)
										   : NONE;

		map->columns[i] = column;
		if (column == NONE)
			continue;
		if (is_taken[column])
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("option \"fields\" names column \"%s\" more than once",
						   format->shape->columns[column].name));
		is_taken[column] = true;
	}
	map->lacks_columns = memchr(is_taken, false, columns) != NULL;
}

static char *
hint_at_value(const Format *format, const char *text, uint32 size, bool is_first_row)
{
	static const char *const nulls[] = {"NA", "N/A", "#N/A", "NULL", "None", "\\N", "-"};
	const Style *style = &((const DelimitedFormat *) format)->style;
	bool has_digit = false;

	if (style->dialect.quoting == QUOTING_NONE && size >= 2 && text[0] == '"')
		return "Quotes are data unless the option \"quote\" is set.";
	for (size_t i = 0; i < lengthof(nulls); i++)
		if (size == strlen(nulls[i]) && pg_strncasecmp(text, nulls[i], size) == 0)
			return "If this stands for a missing value, set the option \"null\".";
	for (uint32 i = 0; i < size && !has_digit; i++)
		has_digit = text[i] >= '0' && text[i] <= '9';
	if (is_first_row && size > 1 && !has_digit && style->header == HEADER_AUTO)
		return "If this line is a header or a title, set the option \"header\" or \"skip\".";
	return NULL;
}

static void
finish(Format *format)
{
	Remarks *remarks = &((DelimitedFormat *) format)->remarks;
	long long titles = remarks->titles;
	long long empty_rows = remarks->empty_rows;

	if (titles > 0)
		ereport(NOTICE,
				errmsg_plural("%lld title line above the header was skipped",
							  "%lld title lines above the header were skipped", titles, titles));
	if (remarks->has_unfit_header)
		ereport(NOTICE, errmsg("no heading names a column, so fields were mapped by position"),
				errhint("Set the option \"header\" to \"ignore\" if that is intended."));
	if (remarks->named_in_data != NULL)
		ereport(NOTICE,
				errmsg("the first line was read as a row, though it names column \"%s\"",
					   remarks->named_in_data),
				errhint("Set the option \"header\" to false, or to \"ignore\" to skip the line."));
	if (empty_rows > 0)
		ereport(NOTICE,
				errmsg_plural("%lld empty row was skipped", "%lld empty rows were skipped",
							  empty_rows, empty_rows),
				errhint("Set the option \"keep_empty_rows\" to read such rows."));
	if (remarks->looks_quoted)
		ereport(NOTICE, errmsg("some fields look quoted, and their quotes were read as data"),
				errhint("If a spreadsheet wrote the file, set the option \"quote\" to \"\\\"\"."));
	if (remarks->looks_padded)
		ereport(NOTICE,
				errmsg("spaces follow the header's delimiters; in rows they were read as data"),
				errhint("Set the option \"trim\" to drop the spaces around fields."));
	*remarks = (Remarks){0};
}

Format *
delimited_format(const Shape *shape, bool csv, Options *options)
{
	DelimitedFormat *own = palloc0(sizeof(DelimitedFormat));

	if (shape->column_count == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("there are no columns to fill"));
	style_read(&own->style, shape, csv, options);
	own->style.dialect.columns = shape->column_count;
	own->shape = shape;
	own->names = names_create(shape);
	map_by_position(own);
	own->format = (Format){
		.name = csv ? "CSV" : "TSV",
		.values = own->style.values,
		.program = &program_delimited_split,
		.host_ms_per_byte = HOST_MS_PER_BYTE,
		.open = delimited_open,
		.finish = finish,
		.hint_at_value = hint_at_value,
	};
	input_options_read(&own->format.input, options);
	return &own->format;
}
