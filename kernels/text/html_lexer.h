/*
 * The HTML standard's tokenizer, over one piece of a text.
 *
 * The whole text is at hand, so the standard's states that only spell out a fixed string ("<!--",
 * "</script", "-->") become a look ahead or behind. What is left fits a byte: a Mode and a Content.
 * Pieces are cut by html_cut() where no look ahead is under way, so that byte is all that one
 * piece tells the next.
 */
#ifndef KERNELS_TEXT_HTML_LEXER_H
#define KERNELS_TEXT_HTML_LEXER_H

#include "kernels/text/html_reference.h"

typedef enum Mode
{
	MODE_CONTENT,
	MODE_COMMENT,
	MODE_BOGUS_COMMENT, /* also a DOCTYPE: both end at the first ">" */
	MODE_SCRIPT_ESCAPED,
	MODE_SCRIPT_DOUBLE_ESCAPED,
	MODE_DECIMAL_DIGITS, /* the rest of a reference whose value is settled */
	MODE_HEX_DIGITS,
	MODE_TAG_NAME, /* from here on inside a tag; the Content is what follows it */
	MODE_BEFORE_ATTRIBUTE,
	MODE_ATTRIBUTE_NAME, /* and the white space after it */
	MODE_BEFORE_VALUE,
	MODE_UNQUOTED_VALUE,
	MODE_DOUBLE_QUOTED_VALUE,
	MODE_SINGLE_QUOTED_VALUE
} Mode;

typedef enum Token
{
	TOKEN_NONE,
	TOKEN_MARKUP,    /* a tag of kind `tag`, a comment or dropped content starts or goes on */
	TOKEN_REFERENCE, /* to the character `bytes` */
	TOKEN_TEXT       /* at `at`; the caller moves on, over anything but "<" and "&" */
} Token;

typedef struct Lexer
{
	GLOBAL const u8 *text;
	GLOBAL const HtmlTables *tables;
	GLOBAL const EntityTable *entities;
	u32 at;
	u32 end;   /* of the piece */
	u32 limit; /* of the text */
	u32 mode;
	u32 content;
	u32 outer_templates;
	Nesting templates;

	u32 tag;
	bool is_end_tag;
	u64 bytes;
} Lexer;

/* No look ahead reaches this far from its "<" or "&", apart from digits. */
#define LOOKAHEAD_MAX 40

/* The first of two bytes in [at, end), or end. */
INLINE u32
find_either(GLOBAL const u8 *text, u32 at, u32 end, u8 a, u8 b)
{
	for (; at < end; at += BLOCK_STEP)
	{
		BlockPart part = PART_LOAD(text + at);
		u64 found = PART_EQUAL(part, a) | PART_EQUAL(part, b);

		if (found)
			return MIN(at + CTZ64(found), end);
	}
	return end;
}

/* Where a text's piece starts: at "<" or "&", which mostly stand in plain data, or far from one. */
INLINE u32
html_cut(GLOBAL const u8 *text, TextSpan span, u32 index, u32 piece_size)
{
	if (index == 0)
		return span.begin;

	u32 at = span.begin + index * piece_size;
	u32 reach = MAX(LOOKAHEAD_MAX, piece_size / 4);

	return find_either(text, MIN(at, span.end), MIN(at + reach, span.end), '<', '&');
}

INLINE Lexer
lexer_begin(GLOBAL const u8 *text, GLOBAL const HtmlTables *tables,
			GLOBAL const EntityTable *entities, TextSpan source, u32 limit, HtmlEntry entry)
{
	Lexer x = {.text = text,
			   .tables = tables,
			   .entities = entities,
			   .at = source.begin,
			   .end = source.end,
			   .limit = limit,
			   .mode = entry.state % 16,
			   .content = entry.state / 16,
			   .outer_templates = entry.templates};

	return x;
}

INLINE u32
lexer_state(const Lexer *x)
{
	return x->content * 16 + x->mode;
}

INLINE void
nest(Nesting *nesting, bool is_end_tag)
{
	if (!is_end_tag)
		nesting->opened++;
	else if (nesting->opened > 0)
		nesting->opened--;
	else
		nesting->closed++;
}

INLINE bool
in_template(const Lexer *x)
{
	return NESTING_AFTER(x->outer_templates, x->templates) > 0;
}

INLINE bool
is_white(u8 c)
{
	return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f');
}

/* A byte of the text, or 0 past its end. */
INLINE u8
peek(const Lexer *x, u32 at)
{
	return at < x->limit ? x->text[at] : 0;
}

/* The element whose name starts at `at`. It reads as far as *after, which is still in the tag. */
INLINE GLOBAL const Tag *
find_tag(const Lexer *x, u32 at, u32 *after)
{
	u32 stop = MIN(at + TAG_NAME_MAX, x->limit);
	u64 key = 0;

	for (; at < stop && is_letter_or_digit(x->text[at]); at++)
		key = TAG_KEY_APPEND(key, x->text[at]);
	*after = at;

	u8 c = peek(x, at);

	if (c != '>' && c != '/' && !is_white(c))
		key = 0;

	u32 slot = TAG_SLOT(key);

	while (x->tables->tags[slot].key != key && x->tables->tags[slot].key != 0)
		slot = (slot + 1) % TAG_SLOTS;
	return &x->tables->tags[slot];
}

/* Moves past the tag's ">", or to the end of the piece. */
INLINE void
skip_tag(Lexer *x)
{
	while (x->at < x->end)
	{
		if (x->mode >= MODE_DOUBLE_QUOTED_VALUE)
		{
			u8 quote = x->mode == MODE_DOUBLE_QUOTED_VALUE ? '"' : '\'';

			x->at = find_either(x->text, x->at, x->end, quote, quote);
			if (x->at < x->end)
			{
				x->at++;
				x->mode = MODE_BEFORE_ATTRIBUTE;
			}
			continue;
		}

		u8 c = x->text[x->at++];

		if (c == '>')
		{
			x->mode = MODE_CONTENT;
			return;
		}
		if (is_white(c))
		{
			if (x->mode == MODE_TAG_NAME || x->mode == MODE_UNQUOTED_VALUE)
				x->mode = MODE_BEFORE_ATTRIBUTE;
		}
		else if (x->mode == MODE_BEFORE_VALUE)
			x->mode = c == '"'    ? MODE_DOUBLE_QUOTED_VALUE
					  : c == '\'' ? MODE_SINGLE_QUOTED_VALUE
								  : MODE_UNQUOTED_VALUE;
		else if (c == '/' && x->mode != MODE_UNQUOTED_VALUE)
			x->mode = MODE_BEFORE_ATTRIBUTE;
		else if (x->mode == MODE_BEFORE_ATTRIBUTE)
			x->mode = MODE_ATTRIBUTE_NAME;
		else if (x->mode == MODE_ATTRIBUTE_NAME && c == '=')
			x->mode = MODE_BEFORE_VALUE;
	}
}

/* Whether two dashes come just before `at`, which is at least three bytes into the text. */
INLINE bool
follows_dashes(const Lexer *x, u32 at)
{
	return x->text[at - 1] == '-' && x->text[at - 2] == '-';
}

INLINE void
skip_comment(Lexer *x)
{
	while ((x->at = find_either(x->text, x->at, x->end, '>', '>')) < x->end)
	{
		u32 at = x->at++;

		/* A guessed state can put a comment anywhere. */
		if (x->mode == MODE_BOGUS_COMMENT ||
			(at >= 3 && follows_dashes(x, at - (x->text[at - 1] == '!'))))
		{
			x->mode = MODE_CONTENT;
			return;
		}
	}
}

INLINE void
skip_digits(Lexer *x)
{
	u32 base = x->mode == MODE_HEX_DIGITS ? 16 : 10;

	while (x->at < x->end && digit_value(x->text[x->at]) < base)
		x->at++;
	if (x->at < x->end)
	{
		x->at += x->text[x->at] == ';';
		x->mode = MODE_CONTENT;
	}
}

/* Moves to the next "<" of a script or a style, or to the end of the piece. */
INLINE void
skip_dropped(Lexer *x)
{
	while ((x->at = find_either(x->text, x->at, x->end, '<', x->mode == MODE_CONTENT ? '<' : '>')) <
			   x->end &&
		   x->text[x->at] == '>')
	{
		if (x->at >= 3 && follows_dashes(x, x->at))
			x->mode = MODE_CONTENT;
		x->at++;
	}
}

INLINE bool
opens_comment(const Lexer *x)
{
	return peek(x, x->at + 1) == '!' && peek(x, x->at + 2) == '-' && peek(x, x->at + 3) == '-';
}

/* A "<" that no tag name follows, outside raw text. */
INLINE Token
read_declaration(Lexer *x)
{
	u8 c = peek(x, x->at + 1);

	if (opens_comment(x))
	{
		x->mode = MODE_COMMENT;
		x->at += 4;

		/* The opening dashes count towards "-->", but not towards "--!>". */
		u32 bang = x->at + (peek(x, x->at) == '-');

		if (peek(x, bang) == '!' && peek(x, bang + 1) == '>')
			x->at = bang + 2;
		return TOKEN_MARKUP;
	}
	if (c != '!' && c != '?' && (c != '/' || x->at + 2 == x->limit))
		return TOKEN_TEXT;
	x->mode = MODE_BOGUS_COMMENT;
	x->at += 2;
	return TOKEN_MARKUP;
}

/* What starts at a "<". */
INLINE Token
read_angle(Lexer *x)
{
	bool is_end_tag = peek(x, x->at + 1) == '/';
	u32 name = x->at + 1 + is_end_tag;

	if (is_letter(peek(x, name)))
	{
		u32 after;
		GLOBAL const Tag *tag = find_tag(x, name, &after);
		bool is_own = tag->content == x->content && x->content != CONTENT_PLAINTEXT;

		if (x->content == CONTENT_DATA ||
			(is_own && is_end_tag && x->mode != MODE_SCRIPT_DOUBLE_ESCAPED))
		{
			x->tag = in_template(x) ? TAG_INLINE : tag->kind;
			x->is_end_tag = is_end_tag;
			x->content = is_end_tag ? CONTENT_DATA : tag->content;
			x->mode = MODE_TAG_NAME;
			x->at = after;
			if (tag->kind == TAG_TEMPLATE)
				nest(&x->templates, is_end_tag);
			return TOKEN_MARKUP;
		}
		if (is_own && x->mode != MODE_CONTENT)
			x->mode = is_end_tag ? MODE_SCRIPT_ESCAPED : MODE_SCRIPT_DOUBLE_ESCAPED;
	}
	else if (x->content == CONTENT_DATA)
		return read_declaration(x);
	else if (x->content == CONTENT_SCRIPT && x->mode == MODE_CONTENT && opens_comment(x))
		x->mode = MODE_SCRIPT_ESCAPED;
	return TOKEN_TEXT;
}

/* What starts at a "&". A character that the database cannot hold stays as it is written. */
INLINE Token
read_ampersand(Lexer *x)
{
	Reference r = peek(x, x->at + 1) == '#'
					  ? read_numeric_reference(x->tables, x->text, x->at + 2, x->limit)
					  : read_named_reference(x->tables, x->entities, x->text, x->at + 1, x->limit);

	if (r.bytes == 0)
		return TOKEN_TEXT;
	x->bytes = r.bytes;
	x->at = MIN(r.end, x->end);
	if (r.base != 0)
		x->mode = r.base == 16 ? MODE_HEX_DIGITS : MODE_DECIMAL_DIGITS;
	return TOKEN_REFERENCE;
}

/* Takes one step from `at`, which must be inside the piece. */
INLINE Token
lexer_step(Lexer *x)
{
	bool dropped = x->content >= CONTENT_STYLE || in_template(x);
	Token token = TOKEN_MARKUP;

	x->tag = TAG_INLINE;
	if (x->mode == MODE_CONTENT || x->mode == MODE_SCRIPT_ESCAPED ||
		x->mode == MODE_SCRIPT_DOUBLE_ESCAPED)
	{
		u8 c = x->text[x->at];

		if (c == '<')
		{
			token = read_angle(x);
			if (token == TOKEN_TEXT && dropped)
			{
				x->at++;
				return TOKEN_MARKUP;
			}
		}
		else if (dropped)
			skip_dropped(x);
		else
			return c == '&' && x->content < CONTENT_XMP ? read_ampersand(x) : TOKEN_TEXT;
	}

	if (x->mode >= MODE_TAG_NAME)
		skip_tag(x);
	else if (x->mode == MODE_COMMENT || x->mode == MODE_BOGUS_COMMENT)
		skip_comment(x);
	else if (x->mode == MODE_DECIMAL_DIGITS || x->mode == MODE_HEX_DIGITS)
	{
		skip_digits(x);
		return TOKEN_NONE;
	}
	return token;
}

#endif
