/* Names for tables and columns, from those of files, headings and elements. */
#include "postgres.h"

#include "catalog/heap.h"
#include "catalog/pg_namespace.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/syscache.h"

#include "api/import/naming.h"
#include "kernels/match/unicode.h"

char *
to_server(const char *utf8)
{
	return pg_any_to_server(utf8, (int) strlen(utf8), PG_UTF8);
}

char *
to_utf8(const char *text)
{
	return pg_server_to_any(text, (int) strlen(text), PG_UTF8);
}

static bool
is_in(char c, char first, char last)
{
	return c >= first && c <= last;
}

/* In postTypeID and HTMLPage, at Type, ID and Page. */
static bool
starts_word(const char *text, int at, int size)
{
	if (at == 0 || !is_in(text[at], 'A', 'Z'))
		return false;
	if (is_in(text[at - 1], 'A', 'Z'))
		return at + 2 < size && is_in(text[at + 1], 'a', 'z') && is_in(text[at + 2], 'a', 'z');
	return is_in(text[at - 1], 'a', 'z');
}

/* Only ASCII letters are lowered, as PostgreSQL does with a name that has no quotes. */
char *
name_from_text(const char *text)
{
	int size = (int) strlen(text);
	StringInfoData name;
	bool is_apart = false;

	initStringInfo(&name);
	for (int at = 0, length; at < size && name.len < 4 * NAMEDATALEN; at += Max(length, 1))
	{
		const u8 *character = (const u8 *) text + at;
		uint32 code;

		length = (int) utf8_decode(character, size - at, &code);
		if (length == 0 || code == '_' || !is_word_at(character, length))
		{
			is_apart |= code != '\'';
			continue;
		}
		if (name.len > 0 && (is_apart || starts_word(text, at, size)))
			appendStringInfoChar(&name, '_');
		if (length == 1)
			appendStringInfoChar(&name, (char) pg_ascii_tolower(*character));
		else
			appendBinaryStringInfo(&name, text + at, length);
		is_apart = false;
	}
	return pg_any_to_server(name.data, name.len, PG_UTF8);
}

char *
name_from_file(const char *file)
{
	const char *base = last_dir_separator(file) != NULL ? last_dir_separator(file) + 1 : file;

	return name_from_text(to_utf8(pnstrdup(base, strcspn(base, "."))));
}

static char *
with_suffix(const char *name, const char *suffix)
{
	int kept = pg_mbcliplen(name, (int) strlen(name), NAMEDATALEN - 1 - (int) strlen(suffix));

	return psprintf("%.*s%s", kept, name, suffix);
}

static bool
names_a_column(const List *columns, const char *name)
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach (cell, columns)
		if (strcmp(((ImportColumn *) lfirst(cell))->name, name) == 0)
			return true;
	return false;
}

char *
free_column_name(const List *columns, const char *name)
{
	int position = list_length(columns) + 1;

	if (name[0] == '\0')
		name = psprintf("column%d", position);

	char *unique = with_suffix(name, SystemAttributeByName(name) != NULL ? "_" : "");

	/* A repeated name is numbered by its position, which seldom needs a second try. */
	while (names_a_column(columns, unique))
		unique = with_suffix(name, psprintf("_%d", position++));
	return unique;
}

ImportColumn *
add_column(ImportTable *table, const char *name)
{
	ImportColumn *column = palloc0(sizeof(ImportColumn));

	column->name = free_column_name(table->columns, name);
	table->columns = lappend(table->columns, column);
	return column;
}

static bool
names_a_table(const Design *design, const char *name)
{
	ListCell *cell;

	foreach (cell, design->tables)
	{
		const ImportTable *table = lfirst(cell);

		if (table->name != NULL && strcmp(table->name, name) == 0)
			return true;
	}
	return false;
}

/*
 * A primary key's index is named like a table with _pkey. And the type of a temporary table called
 * `text` would hide the real one for the rest of the session.
 */
static bool
is_in_the_way(const Design *design, const char *name)
{
	size_t size = strlen(name);

	if (size > 5 && strcmp(name + size - 5, "_pkey") == 0)
		return true;
	return design->schema != NULL && strcmp(design->schema, "pg_temp") == 0 &&
		   SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(name),
								 ObjectIdGetDatum(PG_CATALOG_NAMESPACE));
}

char *
free_table_name(const Design *design, const char *name)
{
	/* The system's tables come first on the search path. */
	if (name[0] == '\0' || strncmp(name, "pg_", 3) == 0)
		name = "imported";

	char *unique = with_suffix(name, "");

	if (is_in_the_way(design, unique))
		unique = with_suffix(name, "_");
	for (int number = 2; names_a_table(design, unique); number++)
		unique = with_suffix(name, psprintf("_%d", number));
	return unique;
}
