/* TSV and CSV as a Format: options checked against the columns, and the closing notices. */
#include "postgres.h"

#include "format/delimited/parser.h"
#include "launch/delimited/split.h"

#define HOST_MS_PER_BYTE 0.6e-6

static char *
hint_at_value(const Format *format, const char *text, uint32 size, bool is_first_row)
{
	const Style *style = &((const DelimitedFormat *) format)->style;
	bool has_digit = false;

	if (style->dialect.quoting == QUOTING_NONE && size >= 2 && text[0] == '"')
		return "Quotes are data unless the option \"quote\" is set.";
	if (size >= 2 && text[0] == '\'' && text[size - 1] == '\'')
		return "If values stand in apostrophes, set the option \"quote\" to \"'\".";
	if (size > 0 && text_kind(text, size) == TEXT_MISSING)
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
	unknown_report(&((DelimitedFormat *) format)->columns.unknown);
	*remarks = (Remarks){0};
}

Format *
delimited_format(const Shape *shape, bool csv, Options *options)
{
	DelimitedFormat *own = palloc0(sizeof(DelimitedFormat));
	const char *on_error = option_string(options, "on_error");

	if (shape->column_count == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("there are no columns to fill"));
	style_read(&own->style, shape, csv, options);
	own->style.dialect.columns = shape->column_count;
	own->style.sets_nulls = on_error != NULL && strcmp(on_error, "set_null") == 0;
	columns_init(&own->columns, shape, &own->style, options);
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
