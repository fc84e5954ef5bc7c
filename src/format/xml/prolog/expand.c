/*
 * Expands references and attribute values.
 *
 * An entity is expanded once for each kind of place, and kept. So nested entities cost only their
 * size, and a bomb reaches MAX_EXPANSION in the time that it takes to copy that much.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "format/xml/prolog/rewrite.h"
#include "text/entities.h"

#define MAX_ENTITY_DEPTH 64
#define LAST_CODE_POINT 0x10FFFF

void
expander_fail(Expander *self, const DtdEntity *entity, const char *problem)
{
	if (self->fault == NULL)
		self->fault = problem_create(
			ERRCODE_INVALID_XML_DOCUMENT,
			entity != NULL ? psprintf("entity \"%s\" %s", text_for_message(entity->name), problem)
						   : psprintf("an attribute value %s", problem));
}

const char *
reference_end(const char *at, const char *end, bool *cut)
{
	const char *name = at + 1 + (end - at > 1 && at[1] == '#');

	at = skip_name(name, end);
	*cut = at == end;
	return at > name && at < end && *at == ';' ? at + 1 : NULL;
}

/* The number in a character reference, any past Unicode alike, or -1 if it is malformed. */
static int32
character_code(Text reference)
{
	const char *at = reference.bytes + strlen("&#");
	const char *end = reference.bytes + reference.size - 1;
	int base = *at == 'x' ? 16 : 10;
	int32 code = -1;

	for (at += base == 16; at < end; at++)
	{
		int digit = *at >= 'A' ? (*at | 0x20) - 'a' + 10 : *at <= '9' ? *at - '0' : -1;

		if (digit < 0 || digit >= base)
			return -1;
		code = Min(Max(code, 0) * base + digit, LAST_CODE_POINT + 1);
	}
	return code;
}

static bool
is_forbidden(int32 code)
{
	if (code < ' ')
		return code >= 0 && !xml_is_blank((char) code);
	return (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF ||
		   code > LAST_CODE_POINT;
}

bool
expansion_fits(Expander *self, const StringInfoData *out, size_t more)
{
	if (self->fault == NULL && out->len + more > MAX_EXPANSION)
		self->fault = dtd_too_large();
	return self->fault == NULL;
}

/* Counts text that the Dtd keeps. */
static Text
keep(Expander *self, const StringInfoData *text)
{
	self->dtd->expanded += text->len;
	if (self->fault == NULL && self->dtd->expanded > MAX_EXPANSION)
		self->fault = dtd_too_large();
	if (self->fault != NULL)
		return (Text){0};

	char *copy = MemoryContextAlloc(self->dtd->context, text->len + 1);

	memcpy(copy, text->data, text->len);
	return (Text){copy, text->len};
}

/* Blanks become spaces, except in a default, where libxml2 has left only those that must not. */
static void
append_value(Expander *self, Text value, bool is_default, StringInfo out)
{
	const char *at = value.bytes;
	const char *end = at + value.size;

	while (at < end && expansion_fits(self, out, 0))
	{
		const char *after = at + 1;
		bool cut;

		if (*at == '&' && (after = reference_end(at, end, &cut)) != NULL)
		{
			Text text = expand_reference(self, text_between(at, after), IN_ATTRIBUTE);

			if (text.bytes == NULL)
				text = text_between(at, after);
			if (expansion_fits(self, out, text.size))
				appendBinaryStringInfo(out, text.bytes, (int) text.size);
		}
		else if (*at == '&')
			expander_fail(self, self->entity, "has a malformed reference");
		else if (*at == '<' && !is_default)
			expander_fail(self, self->entity, "puts \"<\" in an attribute value");
		else if (*at == ' ' || (xml_is_blank(*at) && !is_default))
			appendStringInfoCharMacro(out, ' ');
		else if (xml_is_blank(*at) || *at == '"' || *at == '\'' || *at == '<' || *at == '>' ||
				 *at == ']')
			append_character_reference(out, *at);
		else if (self->replace_invalid_chars && forbidden_size(at, end) > 0)
		{
			after = at + forbidden_size(at, end);
			appendStringInfoString(out, REPLACEMENT_CHARACTER);
		}
		else
			appendStringInfoCharMacro(out, *at);
		at = after;
	}
}

/* From `from` on, drops spaces at the ends and makes each other run of them one. */
static void
collapse_spaces(StringInfo text, int from)
{
	const char *at = text->data + from;
	const char *end = text->data + text->len;
	bool space_due = false;

	text->len = from;
	while (at < end)
	{
		bool cut;
		const char *after = *at == '&' && at[1] == '#' ? reference_end(at, end, &cut) : NULL;

		if (after != NULL ? character_code(text_between(at, after)) == ' ' : *at == ' ')
		{
			space_due = text->len > from;
			at = after != NULL ? after : at + 1;
			continue;
		}
		if (space_due)
			text->data[text->len++] = ' ';
		space_due = false;
		text->data[text->len++] = *at++;
	}
	text->data[text->len] = '\0';
}

void
expand_tokens(Expander *self, Text value, StringInfo out)
{
	int from = out->len;

	append_value(self, value, false, out);
	collapse_spaces(out, from);
}

void
expand_defaults(Expander *self)
{
	StringInfoData out;
	ListCell *cell;

	initStringInfo(&out);
	foreach (cell, self->dtd->defaults)
	{
		DtdAttribute *attribute = lfirst(cell);

		resetStringInfo(&out);
		appendStringInfo(&out, " %s=\"", attribute->name.bytes);

		int from = out.len;

		self->outside = attribute->outside;
		self->depth++;
		append_value(self, attribute->value, true, &out);
		self->depth--;
		if (attribute->tokens)
			collapse_spaces(&out, from);
		appendStringInfoChar(&out, '"');
		attribute->written = keep(self, &out);
	}
	self->outside = false;
	pfree(out.data);
}

/*
 * Where tags are not followed, the place of a reference is unknown. An expansion that begins with a
 * character reference leaves it to the kernels to refuse one that stands where none may.
 */
static Text
escape_first_character(Text value, StringInfo out)
{
	const unsigned char *first = (const unsigned char *) value.bytes;

	if (*first == '&')
		return value;
	append_character_reference(out, utf8_to_unicode(first));
	return text_between(value.bytes + pg_utf_mblen(first), value.bytes + value.size);
}

static void
expand_entity(Expander *self, DtdEntity *entity, Place place)
{
	const DtdEntity *outer = self->entity;
	bool was_outside = self->outside;
	StringInfoData out;

	CHECK_FOR_INTERRUPTS();
	initStringInfo(&out);
	self->entity = entity;
	self->outside = entity->outside;
	self->depth++;
	entity->open = true;
	if (!self->dtd->needs_tags)
		append_value(self, escape_first_character(entity->value, &out), false, &out);
	else if (place == IN_ATTRIBUTE)
		append_value(self, entity->value, false, &out);
	else
		rewrite_entity(self, &out);
	entity->open = false;
	self->depth--;
	self->outside = was_outside;
	self->entity = outer;
	entity->expansions[place] = keep(self, &out);
	pfree(out.data);
}

static Text
expansion_of(Expander *self, DtdEntity *entity, Place place)
{
	if (entity->outside && !self->outside && self->dtd->standalone)
		expander_fail(self, entity, "is not defined in the standalone document itself");
	else if (entity->expansions[place].bytes != NULL)
		return entity->expansions[place];
	else if (entity->value.bytes == NULL)
		expander_fail(self, entity, "is external, and nothing external is read");
	else if (entity->open)
		expander_fail(self, entity, "refers to itself");
	else if (self->depth >= MAX_ENTITY_DEPTH)
		self->fault = problem_create(
			ERRCODE_PROGRAM_LIMIT_EXCEEDED,
			psprintf("entity nesting exceeds the limit of %d levels", MAX_ENTITY_DEPTH));
	else
		expand_entity(self, entity, place);
	return self->fault == NULL ? entity->expansions[place] : (Text){0};
}

static Text
html_expansion(Expander *self, Text name)
{
	uint32 code_points[2];
	int count = html_entity_lookup(name.bytes, name.size, code_points);
	char *out = self->scratch;

	for (int i = 0; i < count; i++)
	{
		*out++ = '&';
		*out++ = '#';
		out += pg_ultoa_n(code_points[i], out);
		*out++ = ';';
	}
	return count > 0 ? text_between(self->scratch, out) : (Text){0};
}

Text
expand_reference(Expander *self, Text reference, Place place)
{
	Text name = {reference.bytes + 1, reference.size - strlen("&;")};
	Text text = {0};

	if (name.bytes[0] == '#')
		return self->replace_invalid_chars && is_forbidden(character_code(reference))
				   ? TEXT_OF("&#xFFFD;")
				   : text;
	if (entity_is_predefined(name))
		return text;

	DtdEntity *entity = name_find(self->dtd->entities, name);

	if (entity != NULL)
		return expansion_of(self, entity, place);
	if (self->html_entities)
		text = html_expansion(self, name);

	/* In the document itself, the kernels say so, and with the row. */
	if (text.bytes == NULL && self->depth > 0 && self->fault == NULL)
		self->fault = dtd_undefined_entity(name);
	return text;
}
