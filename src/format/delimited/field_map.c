/* Says which column each field of a document goes to. */
#include "postgres.h"

#include "utils/json.h"

#include "format/delimited/field_map.h"

#define HEADINGS_HINT "The option \"headings\" says which heading a column has"

/* A field that `unknown_into` takes. */
typedef struct UnknownField
{
	char *key;
	uint32 field;
} UnknownField;

uint32
column_named(Head *head, uint32 field, uint32 *rival)
{
	Line *line = &head->line;

	*rival = NONE;
	if (line_field_is_null(line, field) || line_decode(line, field) != FIELD_GOOD)
		return NONE;
	return names_find(head->columns->names, line->value.data, line->value.len, rival);
}

/* In UTF-8, until the line's next field is decoded. */
static const char *
heading_of(Head *head, uint32 field)
{
	if (field >= head->line.field_count)
		return "";
	(void) line_decode(&head->line, field);
	return head->line.value.data;
}

static bool
is_blank(const char *text)
{
	return text[strspn(text, " \t")] == '\0';
}

/* What to call a field, in UTF-8. */
static char *
field_name(const char *heading, uint32 field)
{
	return is_blank(heading) ? psprintf("field %u", field + 1) : pstrdup(heading);
}

static char *
heading_text(Head *head, uint32 field)
{
	const char *heading = heading_of(head, field);

	return clip_value(heading, strlen(heading));
}

static int
compare_keys(const void *a, const void *b)
{
	const UnknownField *first = a;
	const UnknownField *second = b;
	int order = strcmp(first->key, second->key);

	return order != 0 ? order : (int) first->field - (int) second->field;
}

/* An object keeps one value for a key, so a heading that comes again gets its field's number. */
static void
take_unknown_fields(Head *head, bool has_header)
{
	FieldMap *map = &head->map;
	UnknownField *fields = palloc(map->count * sizeof(UnknownField));
	StringInfoData keys;

	for (uint32 i = 0; i < map->count; i++)
		if (map->columns[i] == NONE)
			fields[map->key_count++] =
				(UnknownField){field_name(has_header ? heading_of(head, i) : "", i), i};
	qsort(fields, map->key_count, sizeof(UnknownField), compare_keys);
	initStringInfo(&keys);
	for (uint32 i = 0; i < map->key_count; i++)
	{
		char *key = fields[i].key;

		if (i > 0 && strcmp(key, fields[i - 1].key) == 0)
			key = psprintf("%s (field %u)", key, fields[i].field + 1);
		escape_json(&keys, key);
		appendBinaryStringInfo(&keys, ":", 2);
		map->columns[fields[i].field] = head->columns->shape->column_count + i;
	}
	map->keys = keys.data;
	map->keys_size = keys.len;
}

void
map_by_position(Head *head, bool has_header)
{
	const FieldMap *given = &head->columns->by_position;
	size_t size = given->count * sizeof(uint32);

	head->map = *given;
	if (head->columns->unknown.into[0] < 0)
		return;
	head->map.columns = memcpy(palloc(size), given->columns, size);
	take_unknown_fields(head, has_header);
}

static bool
refuse(Head *head, int sqlstate, char *message, char *hint)
{
	head->problem = problem_make(sqlstate, message, hint);
	return false;
}

/* The headings that are not blank and that no column takes. */
static List *
unused_headings(Head *head)
{
	List *unused = NIL;

	for (uint32 i = 0; i < head->map.count; i++)
		if (head->map.columns[i] == NONE && !is_blank(heading_of(head, i)))
			unused = lappend(unused, heading_text(head, i));
	return unused;
}

static bool
refuse_lacking(Head *head, int column)
{
	const char *name = head->columns->shape->columns[column].name;
	const char *given = head->columns->headings[column];
	const char *heading = given != NULL ? clip_value(given, strlen(given)) : name;
	const char *closest = closest_word(heading, unused_headings(head));

	return refuse(
		head, ERRCODE_BAD_COPY_FILE_FORMAT,
		given != NULL ? psprintf("the header lacks heading \"%s\" for column \"%s\"", heading, name)
					  : psprintf("the header lacks column \"%s\"", name),
		psprintf("%s" HEADINGS_HINT "%s.",
				 closest != NULL ? psprintf("The closest heading is \"%s\". ", closest) : "",
				 OidIsValid(head->columns->shape->relid) ? ", and \"columns\" leaves columns out"
														 : ""));
}

/* A column that would take its default beside a heading that is left over may have been renamed. */
static bool
check_not_renamed(Head *head, List *defaulted)
{
	List *unused =
		defaulted != NIL && !head->columns->unknown.is_given ? unused_headings(head) : NIL;
	ListCell *cell;

	if (unused == NIL)
		return true;

	const char *name = linitial(defaulted);
	const char *heading = linitial(unused);

	foreach (cell, defaulted)
	{
		const char *closest = closest_word(lfirst(cell), unused);

		if (closest != NULL)
		{
			name = lfirst(cell);
			heading = closest;
			break;
		}
	}
	return refuse(head, ERRCODE_BAD_COPY_FILE_FORMAT,
				  psprintf("no column takes heading \"%s\", while column \"%s\" has no heading and "
						   "would take its default",
						   heading, name),
				  "If they belong together, say so in the option \"headings\". If not, leave the "
				  "column out of \"columns\", or set \"unknown\" to \"ignore\".");
}

static bool
check_columns(Head *head, const uint32 *field_of)
{
	const Columns *columns = head->columns;
	List *defaulted = NIL;

	for (int i = 0; i < columns->shape->column_count; i++)
	{
		if (field_of[i] != NONE)
			continue;
		if (column_is_required(columns, i))
			return refuse_lacking(head, i);
		if (columns->roles[i] == ROLE_FIELD && !columns->has_sequence[i])
			defaulted = lappend(defaulted, unconstify(char *, columns->shape->columns[i].name));
		head->map.lacks_columns = true;
	}
	return check_not_renamed(head, defaulted);
}

static bool
handle_unknown(Head *head)
{
	Unknown *unknown = &head->columns->unknown;

	if (unknown->into[0] >= 0)
		take_unknown_fields(head, true);
	for (uint32 i = 0; i < head->map.count && unknown->action != UNKNOWN_IGNORE; i++)
	{
		if (head->map.columns[i] != NONE)
			continue;

		char *name = field_name(heading_of(head, i), i);

		if (unknown->action == UNKNOWN_ERROR)
		{
			head->problem = unknown_problem("heading", name, strlen(name));
			return false;
		}
		if (head->notes_unknown)
			unknown_note(unknown, name, strlen(name));
	}
	return true;
}

static bool
is_spelled_as_given(Head *head, uint32 field, uint32 column)
{
	const char *given = head->columns->headings[column];

	return given != NULL && strcmp(heading_of(head, field), given) == 0;
}

/* Where `headings` spells a heading exactly, others that merely resemble it go to no column. */
static void
drop_lookalikes(Head *head)
{
	FieldMap *map = &head->map;
	bool *has_exact = palloc0(head->columns->shape->column_count * sizeof(bool));

	for (uint32 i = 0; i < map->count; i++)
		if (map->columns[i] != NONE)
			has_exact[map->columns[i]] |= is_spelled_as_given(head, i, map->columns[i]);
	for (uint32 i = 0; i < map->count; i++)
		if (map->columns[i] != NONE && has_exact[map->columns[i]] &&
			!is_spelled_as_given(head, i, map->columns[i]))
			map->columns[i] = NONE;
}

static bool
name_fields(Head *head)
{
	const Column *columns = head->columns->shape->columns;
	FieldMap *map = &head->map;

	for (uint32 i = 0, rival; i < map->count; i++)
	{
		uint32 column = map->columns[i] = column_named(head, i, &rival);

		if (rival != NONE)
			return refuse(head, ERRCODE_AMBIGUOUS_COLUMN,
						  psprintf("heading \"%s\" fits both column \"%s\" and \"%s\"",
								   heading_text(head, i), columns[column].name,
								   columns[rival].name),
						  HEADINGS_HINT ".");
	}
	if (head->columns->has_headings)
		drop_lookalikes(head);
	return true;
}

bool
map_by_name(Head *head)
{
	const Shape *shape = head->columns->shape;
	uint32 *field_of = palloc(shape->column_count * sizeof(uint32));
	FieldMap *map = &head->map;

	if (head->line.used_count > MAX_FIELDS)
		return refuse(head, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
					  psprintf("the header has more than %d fields", MAX_FIELDS), NULL);
	*map = (FieldMap){.columns = palloc(head->line.used_count * sizeof(uint32)),
					  .count = head->line.used_count};
	if (!name_fields(head))
		return false;
	memset(field_of, 0xFF, shape->column_count * sizeof(uint32));
	for (uint32 i = 0; i < map->count; i++)
	{
		uint32 column = map->columns[i];

		if (column == NONE)
			continue;
		if (field_of[column] != NONE)
			return refuse(head, ERRCODE_AMBIGUOUS_COLUMN,
						  psprintf("headings \"%s\" and \"%s\" both fit column \"%s\"",
								   heading_text(head, field_of[column]), heading_text(head, i),
								   shape->columns[column].name),
						  "The option \"fields\" says which column each field goes to.");
		field_of[column] = i;
	}
	return check_columns(head, field_of) && handle_unknown(head);
}
