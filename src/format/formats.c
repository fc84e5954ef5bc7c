/* The table of formats. */
#include "postgres.h"

#include "format/formats.h"

const FormatEntry format_table[FORMAT_COUNT] = {
	[FORMAT_XML] = {"xml", "XML", OPTIONS_OF_XML, 250},
	[FORMAT_TSV] = {"tsv", "TSV", OPTIONS_OF_DELIMITED, 100},
	[FORMAT_CSV] = {"csv", "CSV", OPTIONS_OF_DELIMITED, 100},
};

int
format_named(const char *name)
{
	for (int kind = 0; kind < FORMAT_COUNT; kind++)
		if (strcmp(name, format_table[kind].name) == 0)
			return kind;
	return -1;
}

Format *
format_make(FormatKind kind, const Shape *shapes, const XmlTable *tables, int count,
			Options *options)
{
	if (kind == FORMAT_XML)
		return xml_format(shapes, tables, count, options);
	Assert(count == 1);
	return delimited_format(shapes, kind == FORMAT_CSV, options);
}
