/*
 * Copies XML with the changes that a DTD and the options call for.
 *
 * Most DTDs only give names to characters. For those it is enough to skip from one "&", "<!" or
 * "<?" to the next, 64 bytes a step. Tags are followed only if the DTD needs it, and in the prolog.
 * Text is copied when a change or the end of the piece comes. An entity's replacement text goes
 * through the same lexer, which then also keeps its line ends out of the output.
 */
#include "postgres.h"

#include "format/xml/prolog/declaration.h"
#include "format/xml/prolog/rewrite.h"
#include "kernels/lib/bytes.h"

/* libxml2 declares no longer name, so there is no need to see the end of one. */
#define MAX_NAME_SIZE 50000

/* Past MAX_EXPANSION, the output may be this many times the input. */
#define MAX_AMPLIFICATION 100

/* Expansions can make any amount of text, so a run ends once it has this much. */
#define ENOUGH_OUTPUT (256 * 1024)

static const Text closings[] = {
	[LEX_COMMENT] = {"-->", 3},
	[LEX_CDATA] = {"]]>", 3},
	[LEX_INSTRUCTION] = {"?>", 2},
	[LEX_END_TAG] = {">", 1},
};

static bool
in_entity(const Rewriter *self)
{
	return self->shifts == NULL;
}

static void
append(Rewriter *self, Text text)
{
	appendBinaryStringInfoNT(self->out, text.bytes, (int) text.size);
}

static void
advance_copied(Rewriter *self, const char *until)
{
	self->copied_offset += until - self->copied;
	self->copied = until;
}

/* Notes that what was written since `written` stands for the input from `copied` to `until`. */
static void
note_change(Rewriter *self, int written, const char *until)
{
	Shift shift = {.text = self->out_offset + self->out->len, .start = self->copied_offset};
	bool same_size = self->out->len - written == until - self->copied;

	advance_copied(self, until);
	shift.saved = self->copied_offset;
	if (in_entity(self) || same_size)
		return;

	Shift *latest = (Shift *) (self->shifts->data + self->shifts->len) - 1;

	if (self->shifts->len > 0 && latest->text == shift.text)
		latest->saved = shift.saved;
	else
		appendBinaryStringInfoNT(self->shifts, (const char *) &shift, sizeof(shift));
}

/* The line ends in an entity's text are data, and a "]" at its edge must not complete a "]]>". */
static void
copy_entity_text(Rewriter *self, const char *until)
{
	for (const char *at = self->copied; at < until; at++)
	{
		bool line_end = *at == '\n' || *at == '\r';

		if (self->state == LEX_TEXT && STARTS_WITH(at, until, "]]>"))
			expander_fail(self->expander, self->expander->entity, "has \"]]>\" in its text");
		if (self->state == LEX_TEXT && (line_end || *at == ']' || *at == '>'))
			append_character_reference(self->out, *at);
		else if (self->state == LEX_CDATA && line_end)
			appendStringInfo(self->out, "]]>&#%d;<![CDATA[", *at);
		else
			appendStringInfoChar(self->out, line_end ? ' ' : *at);
	}
	self->copied = until;
}

static const char *
find_forbidden(const char *at, const char *end)
{
	for (; end - at >= 64; at += 64)
	{
		Block block;

		block_load(&block, (const u8 *) at);
		for (u64 found = block_below(&block, ' ') | block_equal(&block, 0xEF); found != 0;
			 found &= found - 1)
			if (forbidden_size(at + CTZ64(found), end) > 0)
				return at + CTZ64(found);
	}
	while (at < end && forbidden_size(at, end) == 0)
		at++;
	return at;
}

static void
copy_until(Rewriter *self, const char *until)
{
	if (in_entity(self))
		copy_entity_text(self, until);
	while (self->copied < until)
	{
		const char *stop =
			self->expander->replace_invalid_chars ? find_forbidden(self->copied, until) : until;

		append(self, text_between(self->copied, stop));
		advance_copied(self, stop);
		if (stop < until)
		{
			int written = self->out->len;

			append(self, TEXT_OF(REPLACEMENT_CHARACTER));
			note_change(self, written, stop + forbidden_size(stop, until));
		}
	}
}

void
rewrite_pass(Rewriter *self, const char *until)
{
	copy_until(self, until);
	self->at = until;
}

/* Whether `more` bytes may be added to the output. */
static bool
may_add(Rewriter *self, size_t more)
{
	Expander *expander = self->expander;

	if (in_entity(self))
		return expansion_fits(expander, self->out, more);
	if (self->out_offset + self->out->len + more >
			MAX_EXPANSION + MAX_AMPLIFICATION * self->copied_offset &&
		expander->fault == NULL)
		expander->fault = problem_create(
			ERRCODE_PROGRAM_LIMIT_EXCEEDED,
			psprintf("entity expansion exceeds the limit of %d times the size of the document",
					 MAX_AMPLIFICATION));
	return expander->fault == NULL;
}

void
rewrite_replace(Rewriter *self, const char *until, Text with)
{
	copy_until(self, self->at);
	if (!may_add(self, with.size))
		return;

	int written = self->out->len;

	append(self, with);
	note_change(self, written, until);
	self->at = until;
}

/* `at` is on the first byte that belongs to the new state. */
static void
enter(Rewriter *self, LexState state)
{
	if (in_entity(self))
		copy_until(self, self->at);
	self->state = state;
}

/* Whether something that begins at `at` and reaches `until` may go on in the next piece. */
static bool
may_go_on(const Rewriter *self, const char *until)
{
	return until == self->end && !self->last && until - self->at <= MAX_NAME_SIZE;
}

/* What keeps the text on both sides of an empty expansion from making "]]>" or one line end. */
static Text
separator(Rewriter *self, Place place)
{
	copy_until(self, self->at);

	char before = self->out->len > 0 ? self->out->data[self->out->len - 1] : ' ';

	if (before == '\r')
		return TEXT_OF("\n");
	return before == ']' && place == IN_CONTENT ? TEXT_OF("<![CDATA[]]>") : TEXT_OF("");
}

static Stop
at_reference(Rewriter *self, Place place)
{
	Expander *expander = self->expander;
	bool cut;
	const char *after = reference_end(self->at, self->end, &cut);

	if (after == NULL)
	{
		if (cut && may_go_on(self, self->end))
			return STOP_FOR_TEXT;
		if (in_entity(self))
			expander_fail(expander, expander->entity, "has a malformed reference");

		/* The kernels will refuse it, unless an expansion just after it completes it. */
		after = skip_name(self->at + 1 + STARTS_WITH(self->at, self->end, "&#"), self->end);
		self->at = after + STARTS_WITH(after, self->end, "&");
		return STOP_NONE;
	}

	Text text = expand_reference(expander, text_between(self->at, after), place);

	if (text.bytes != NULL)
		rewrite_replace(self, after, text.size > 0 ? text : separator(self, place));
	else if (expander->fault == NULL)
		self->at = after;
	return STOP_NONE;
}

static bool
follows_tags(const Rewriter *self)
{
	return self->in_prolog || self->expander->dtd->needs_tags;
}

static bool
follows_references(const Rewriter *self)
{
	const Expander *expander = self->expander;

	return expander->dtd->entities != NULL || expander->html_entities ||
		   expander->replace_invalid_chars;
}

/* The next "<" or "&" that may matter, or the end. */
static const char *
find_markup(const char *at, const char *end, bool tags, bool references)
{
	for (; end - at > 64; at += 64)
	{
		Block block;
		Block next;

		block_load(&block, (const u8 *) at);

		u64 found = block_equal(&block, '<');

		if (!tags)
		{
			block_load(&next, (const u8 *) at + 1);
			found &= block_equal(&next, '!') | block_equal(&next, '?');
		}
		if (references)
			found |= block_equal(&block, '&');
		if (found != 0)
			return at + CTZ64(found);
	}
	while (at < end && *at != '<' && (*at != '&' || !references))
		at++;
	return at;
}

static Stop
open_markup(Rewriter *self, LexState state, size_t size)
{
	enter(self, state);
	self->at += size;
	return STOP_NONE;
}

/* At "<!" or "<?". */
static Stop
at_special(Rewriter *self)
{
	const char *at = self->at;
	const char *end = self->end;

	if (end - at < (ptrdiff_t) strlen("<![CDATA[") && !self->last)
		return STOP_FOR_TEXT;
	if (!in_entity(self) && starts_with_declaration(at, end))
		return STOP_AT_DECLARATION;
	if (!in_entity(self) && self->depth == 0 && STARTS_WITH(at, end, "<!DOCTYPE"))
		return STOP_AT_DOCTYPE;
	if (at[1] == '?')
		return open_markup(self, LEX_INSTRUCTION, strlen("<?"));
	if (STARTS_WITH(at, end, "<!--"))
		return open_markup(self, LEX_COMMENT, strlen("<!--"));
	if (STARTS_WITH(at, end, "<![CDATA["))
		return open_markup(self, LEX_CDATA, strlen("<![CDATA["));

	/* The kernels will refuse it. */
	return open_markup(self, LEX_END_TAG, strlen("<!"));
}

static Stop
at_tag(Rewriter *self)
{
	Expander *expander = self->expander;
	const char *name = self->at + 1;

	if (name < self->end && *name == '/')
	{
		if (self->depth > 0)
			self->depth--;
		else if (in_entity(self))
			expander_fail(expander, expander->entity, "closes an element that it did not open");
		return open_markup(self, LEX_END_TAG, strlen("</"));
	}

	const char *after = skip_name(name, self->end);

	if (may_go_on(self, after))
		return STOP_FOR_TEXT;
	self->element = name_find(expander->dtd->elements, text_between(name, after));
	if (self->element != NULL && !self->element->has_rules)
		self->element = NULL;
	self->tokens = false;
	expander->tags++;
	return open_markup(self, LEX_START_TAG, after - self->at);
}

static Stop
in_text(Rewriter *self)
{
	bool tags = follows_tags(self);
	bool in_element = !tags || self->depth > 0 || in_entity(self);
	const char *at = self->at =
		find_markup(self->at, self->end, tags, in_element && follows_references(self));

	if (at == self->end || (*at == '<' && may_go_on(self, at + 1)))
		return STOP_FOR_TEXT;
	if (*at == '&')
		return at_reference(self, IN_CONTENT);
	if (self->end - at > 1 && (at[1] == '!' || at[1] == '?'))
		return at_special(self);
	if (self->in_prolog)
		return STOP_AT_ROOT;
	if (tags)
		return at_tag(self);
	self->at++;
	return STOP_NONE;
}

/* In anything that only has to end. */
static Stop
in_closed_markup(Rewriter *self)
{
	Text closing = closings[self->state];
	const char *found = text_find(self->at, self->end, closing);

	if (found == NULL)
	{
		size_t left = self->end - self->at;

		self->at = self->end - (self->last ? 0 : Min(left, closing.size - 1));
		return STOP_FOR_TEXT;
	}
	self->at = found + closing.size;
	enter(self, LEX_TEXT);
	return STOP_NONE;
}

static void
add_defaults(Rewriter *self)
{
	ListCell *cell;

	foreach (cell, self->element->defaults)
	{
		const DtdAttribute *attribute = lfirst(cell);

		if (attribute->seen_in_tag != self->expander->tags)
			rewrite_replace(self, self->at, attribute->written);
	}
}

/* The line ends in the value move to just before it, where they mean nothing. */
static void
rewrite_tokens(Rewriter *self, const char *closing)
{
	const char *value = self->at + 1;
	StringInfoData text;

	initStringInfo(&text);
	for (const char *at = value; at < closing && !in_entity(self); at++)
		if (*at == '\n' || (*at == '\r' && at[1] != '\n'))
			appendStringInfoString(&text, text.len == 0 ? " \n" : "\n");
	appendStringInfoChar(&text, *closing);
	expand_tokens(self->expander, text_between(value, closing), &text);
	appendStringInfoChar(&text, *closing);
	rewrite_replace(self, closing + 1, (Text){text.data, text.len});
	pfree(text.data);
}

static Stop
at_quote(Rewriter *self)
{
	const char *at = self->at + 1;
	bool may_change = false;

	self->quote = *self->at;
	for (; self->tokens && at < self->end && *at != self->quote && *at != '<'; at++)
		may_change |= *at == '&' || xml_is_blank(*at);
	if (self->tokens && at == self->end && !self->last)
	{
		if ((size_t) (at - self->at) <= MAX_EXPANSION)
			return STOP_FOR_TEXT;
		self->expander->fault = dtd_too_large();
	}
	else if (may_change && at < self->end && *at == self->quote)
		rewrite_tokens(self, at);
	else
		open_markup(self, LEX_VALUE, 1);
	self->tokens = false;
	return STOP_NONE;
}

static Stop
at_attribute_name(Rewriter *self)
{
	const char *after = skip_name(self->at, self->end);

	if (may_go_on(self, after))
		return STOP_FOR_TEXT;

	DtdAttribute *attribute = name_find(self->element->attributes, text_between(self->at, after));

	if (attribute != NULL)
		attribute->seen_in_tag = self->expander->tags;
	self->tokens = attribute != NULL && attribute->tokens;
	self->at = after;
	return STOP_NONE;
}

static Stop
in_start_tag(Rewriter *self)
{
	for (; self->at < self->end; self->at++)
	{
		const char *at = self->at;

		if (*at == '"' || *at == '\'')
			return at_quote(self);
		if (*at == '/' && may_go_on(self, at + 1))
			break;
		if (*at == '>' || STARTS_WITH(at, self->end, "/>"))
		{
			if (self->element != NULL)
				add_defaults(self);
			if (self->expander->fault != NULL)
				break;
			self->depth += *at == '>';
			self->at += *at == '>' ? 1 : 2;
			enter(self, LEX_TEXT);
			return STOP_NONE;
		}
		if (self->element != NULL && is_name_byte(*at))
			return at_attribute_name(self);
	}
	return STOP_FOR_TEXT;
}

static Stop
in_value(Rewriter *self)
{
	const char *at = self->at;

	for (char quote = self->quote; at < self->end && *at != quote && *at != '&';)
		at++;
	self->at = at;
	if (at == self->end)
		return STOP_FOR_TEXT;
	return *at == '&' ? at_reference(self, IN_ATTRIBUTE) : open_markup(self, LEX_START_TAG, 1);
}

static Stop
step(Rewriter *self)
{
	switch (self->state)
	{
		case LEX_TEXT:
			return in_text(self);
		case LEX_START_TAG:
			return in_start_tag(self);
		case LEX_VALUE:
			return in_value(self);
		default:
			return in_closed_markup(self);
	}
}

/* Steps back before the start of a character that find_forbidden() has to see whole. */
static void
hold_back_character(Rewriter *self)
{
	size_t size = self->at - self->copied;

	if (size >= 1 && self->at[-1] == '\xEF')
		self->at -= 1;
	else if (size >= 2 && self->at[-2] == '\xEF' && self->at[-1] == '\xBF')
		self->at -= 2;
}

Stop
rewrite_run(Rewriter *self)
{
	Stop stop = STOP_NONE;

	while (stop == STOP_NONE && self->expander->fault == NULL &&
		   (self->out->len < ENOUGH_OUTPUT || in_entity(self)))
		stop = step(self);
	if (stop == STOP_FOR_TEXT && !self->last && self->expander->replace_invalid_chars)
		hold_back_character(self);
	copy_until(self, self->at);
	return self->expander->fault != NULL ? STOP_AT_FAULT : stop;
}

void
rewrite_entity(Expander *expander, StringInfo out)
{
	Text value = expander->entity->value;
	Rewriter rewriter = {
		.expander = expander,
		.out = out,
		.at = value.bytes,
		.end = value.bytes + value.size,
		.last = true,
		.copied = value.bytes,
	};

	rewrite_run(&rewriter);
	if (rewriter.state != LEX_TEXT || rewriter.depth > 0)
		expander_fail(expander, expander->entity, "ends in the middle of its markup");
}
