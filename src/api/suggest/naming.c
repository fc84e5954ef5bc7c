/* Column names from headings and element names. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/heap.h"
#include "mb/pg_wchar.h"

#include "api/suggest/suggestion.h"
#include "kernels/match/unicode.h"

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
name_from_text(const char *text, int size)
{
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

static bool
is_taken(const Suggestion *suggestion, const char *name)
{
	ListCell *cell;

	foreach (cell, suggestion->columns)
		if (strcmp(((SuggestedColumn *) lfirst(cell))->name, name) == 0)
			return true;
	return false;
}

SuggestedColumn *
suggestion_add_column(Suggestion *suggestion, const char *name, const char *type)
{
	SuggestedColumn *column = palloc0(sizeof(SuggestedColumn));
	int position = list_length(suggestion->columns) + 1;
	const char *suffix = SystemAttributeByName(name) != NULL ? "_" : "";

	if (position > MaxHeapAttributeNumber)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("the source has more columns than the %d that a table can hold",
					   MaxHeapAttributeNumber));
	if (name[0] == '\0')
		name = psprintf("column%d", position);

	/* A repeated name is numbered by its position, which seldom needs a second try. */
	for (int number = position; column->name == NULL || is_taken(suggestion, column->name);
		 number++)
	{
		int kept = pg_mbcliplen(name, (int) strlen(name), NAMEDATALEN - 1 - (int) strlen(suffix));

		column->name = psprintf("%.*s%s", kept, name, suffix);
		suffix = psprintf("_%d", number);
	}
	column->type = type;
	suggestion->columns = lappend(suggestion->columns, column);
	return column;
}
