/*
 * JSON text as jsonb.
 *
 * A container is a header word, an entry word for each child, and then the children. An object
 * lists its keys in sorted order, and then their values in that order. So opening a container
 * passes over its text once, to count its members and sort its keys; that pass checks the
 * punctuation of its own level, and each child is checked when it is written.
 */
#ifndef KERNELS_TUPLE_JSONB_H
#define KERNELS_TUPLE_JSONB_H

#include "kernels/tuple/binary.h"

/* These bound a work-item's private memory. The keys are those of all open objects together. */
#define JSON_MAX_DEPTH 8
#define JSON_MAX_KEYS 128

typedef struct JsonKey
{
	u16 at; /* after its opening quote */
	u16 length;
} JsonKey;

typedef struct JsonContainer
{
	u32 begin;   /* in the output, before its padding */
	u32 entries; /* in the output */
	u32 data;    /* likewise */
	u32 members;
	u32 done; /* entries that are filled in */
	u32 next; /* an array's next element in the text, or an object's first in `keys` */
	u32 end;  /* in the text */
	bool is_object;
} JsonContainer;

typedef struct JsonReader
{
	GLOBAL const u8 *p;
	u32 n;
	u32 depth;
	u32 key_count;
	JsonContainer open[JSON_MAX_DEPTH];
	JsonKey keys[JSON_MAX_KEYS];
} JsonReader;

INLINE u32
skip_blanks(GLOBAL const u8 *p, u32 at, u32 n)
{
	while (at < n && is_blank(p[at]))
		at++;
	return at;
}

/* Where the next value begins, given the end of a key or of the value before. */
INLINE u32
json_next(const JsonReader *r, u32 end)
{
	return skip_blanks(r->p, skip_blanks(r->p, end, r->n) + 1, r->n);
}

/* The closing quote of the string whose text begins at `at`; n or more if it has none. */
INLINE u32
closing_quote(GLOBAL const u8 *p, u32 at, u32 n)
{
	while (at < n && p[at] != '"')
		at += p[at] == '\\' ? 2 : 1;
	return at;
}

/* Where the value at `at` ends, if it is well formed. The result may lie beyond n otherwise. */
OUTLINE u32
json_value_end(GLOBAL const u8 *p, u32 at, u32 n)
{
	for (u32 depth = 0; at < n; at++)
	{
		u8 c = p[at];

		if (c == '"')
			at = closing_quote(p, at + 1, n);
		else if ((c | 0x20) == '{')
			depth++;
		else if (depth == 0 && ((c | 0x20) == '}' || c == ',' || c <= ' '))
			break;
		else if ((c | 0x20) == '}')
			depth--;
	}
	return at;
}

/* Four hexadecimal digits, or NONE. */
INLINE u32
json_code_unit(GLOBAL const u8 *p, u32 at, u32 n)
{
	u32 unit = 0;

	for (u32 i = at; i < at + 4; i++)
	{
		if (i >= n || hex_value(p[i]) >= 16)
			return NONE;
		unit = unit << 4 | hex_value(p[i]);
	}
	return unit;
}

/* The character of the escape whose letter is at *at, which moves to its last byte; or 0. */
INLINE u32
json_escape(GLOBAL const u8 *p, u32 *at, u32 n)
{
	u8 c = p[*at];

	if (c != 'u')
		return c == '"' || c == '\\' || c == '/' ? c
			   : c == 'n'                        ? '\n'
			   : c == 't'                        ? '\t'
			   : c == 'r'                        ? '\r'
			   : c == 'b'                        ? '\b'
			   : c == 'f'                        ? '\f'
												 : 0;

	u32 code = json_code_unit(p, *at + 1, n);

	*at += 4;
	if (code >> 11 != 0xD800 >> 11)
		return code == NONE ? 0 : code;

	u32 low = json_code_unit(p, *at + 3, n);

	if (code >= 0xDC00 || low >> 10 != 0xDC00 >> 10 || p[*at + 1] != '\\' || p[*at + 2] != 'u')
		return 0;
	*at += 6;
	return 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
}

/* The n bytes between a string's quotes. */
INLINE bool
emit_json_string(Emitter *e, GLOBAL const u8 *p, u32 n, bool ascii_only)
{
	for (u32 at = 0; at < n; at++)
	{
		u32 start = at;

		while (at < n && p[at] >= ' ' && p[at] != '"' && p[at] != '\\')
			at++;
		emit_bytes(e, p + start, at - start);
		if (at == n || p[at] != '\\')
			return at == n;

		u32 code = ++at < n ? json_escape(p, &at, n) : 0;

		if (code == 0 || (ascii_only && code > 127))
			return false;
		emit_character(e, code);
	}
	return true;
}

/* JSON asks for more than numeric does: digits on both sides of a point, and no leading zero. */
INLINE bool
emit_json_number(Emitter *e, GLOBAL const u8 *p, u32 n)
{
	u32 first = p[0] == '-';
	u32 at = first;
	ShortNumber number;
	Decimal d;

	while (at < n && is_digit(p[at]))
		at++;
	if (at == first || (at > first + 1 && p[first] == '0') ||
		(at < n && p[at] == '.' && (at + 1 == n || !is_digit(p[at + 1]))))
		return false;
	emit_padding(e, 4);

	u32 start = e->length;

	e->length += VARLENA_HEADER;
	if (short_number_read(&number, p, n, '.'))
		emit_short_numeric(e, &number);
	else if (!plain_decimal_read(&d, p, n) || !emit_numeric(e, &d, 0, 0))
		return false;
	close_varlena(e, start);
	return true;
}

/* Returns the type bits of its entry, or NONE. n is not 0. */
OUTLINE u32
emit_json_scalar(Emitter *e, GLOBAL const u8 *p, u32 n, bool ascii_only)
{
	u64 word = load64(p) & low_bits(8 * MIN(n, 6u));

	if (p[0] == '"')
		return n >= 2 && p[n - 1] == '"' && emit_json_string(e, p + 1, n - 2, ascii_only)
				   ? JSON_STRING
				   : NONE;
	if (word == WORD4('t', 'r', 'u', 'e'))
		return JSON_TRUE;
	if (word == WORD5('f', 'a', 'l', 's', 'e'))
		return JSON_FALSE;
	if (word == WORD4('n', 'u', 'l', 'l'))
		return JSON_NULL;
	return emit_json_number(e, p, n) ? JSON_NUMBER : NONE;
}

/*
 * Sorts the key at `at` in among those from `first` on, and returns where its value begins. Keys
 * that repeat or have escapes are rare enough to leave to the backend, for which it returns NONE.
 */
INLINE u32
json_add_key(JsonReader *r, u32 first, u32 at)
{
	GLOBAL const u8 *p = r->p;
	u32 end = at + 1;

	while (end < r->n && p[end] != '"' && p[end] != '\\' && p[end] >= ' ')
		end++;

	u32 colon = skip_blanks(p, end + 1, r->n);
	JsonKey key = {(u16) (at + 1), (u16) (end - at - 1)};
	u32 place = r->key_count++;

	if (colon >= r->n || p[at] != '"' || p[end] != '"' || p[colon] != ':' || place == JSON_MAX_KEYS)
		return NONE;
	for (; place > first; place--)
	{
		JsonKey before = r->keys[place - 1];
		i32 order = compare_by_length(p + before.at, before.length, p + key.at, key.length);

		if (order == 0)
			return NONE;
		if (order < 0)
			break;
		r->keys[place] = before;
	}
	r->keys[place] = key;
	return skip_blanks(p, colon + 1, r->n);
}

OUTLINE bool
json_open(JsonReader *r, Emitter *e, u32 at)
{
	GLOBAL const u8 *p = r->p;
	u8 closer = p[at] + 2; /* for both kinds of bracket */
	JsonContainer c = {.begin = e->length, .is_object = p[at] == '{'};

	at = skip_blanks(p, at + 1, r->n);
	c.next = c.is_object ? r->key_count : at;
	for (bool has_more = at < r->n && p[at] != closer; has_more; c.members++)
	{
		u32 value = c.is_object ? json_add_key(r, c.next, at) : at;
		u32 end = json_value_end(p, value, r->n);

		if (end == value)
			return false;
		at = skip_blanks(p, end, r->n);
		has_more = take_byte(p, &at, r->n, ',');
		at = skip_blanks(p, at, r->n);
	}
	if (at >= r->n || p[at] != closer || r->depth == JSON_MAX_DEPTH)
		return false;
	emit_padding(e, 4);
	emit_word(e, c.members | (c.is_object ? JSON_OBJECT : JSON_ARRAY), 4);
	c.entries = e->length;
	c.data = e->length += 4 * (c.members << c.is_object);
	c.end = at + 1;
	r->open[r->depth++] = c;
	return true;
}

/*
 * Fills in the entry of the child that was written from `begin` on, and whose text ends at `end`.
 */
INLINE void
json_close_child(JsonReader *r, Emitter *e, u32 type, u32 begin, u32 end)
{
	JsonContainer *c = &r->open[r->depth - 1];
	u32 size = c->done % JSON_OFFSET_STRIDE == 0 ? (e->length - c->data) | JSON_HAS_OFFSET
												 : e->length - begin;

	patch_word(e, c->entries + 4 * c->done++, type | size, 4);
	if (!c->is_object)
		c->next = json_next(r, end);
}

/* Writes or opens the next child of the innermost container. */
INLINE bool
json_take_child(JsonReader *r, Emitter *e, bool ascii_only)
{
	const JsonContainer *c = &r->open[r->depth - 1];
	u32 begin = e->length;
	u32 at = c->next;

	if (c->is_object)
	{
		bool is_key = c->done < c->members;
		JsonKey key = r->keys[c->next + c->done - (is_key ? 0 : c->members)];

		if (is_key)
		{
			emit_bytes(e, r->p + key.at, key.length);
			json_close_child(r, e, JSON_STRING, begin, 0);
			return true;
		}
		at = json_next(r, key.at + key.length + 1u);
	}
	if ((r->p[at] | 0x20) == '{')
		return json_open(r, e, at);

	u32 end = json_value_end(r->p, at, r->n);
	u32 type = emit_json_scalar(e, r->p + at, end - at, ascii_only);

	json_close_child(r, e, type, begin, end);
	return type != NONE;
}

/* The text has no blanks around it, and fewer than LONGEST_SCANNED bytes. */
OUTLINE bool
emit_jsonb(Emitter *e, GLOBAL const u8 *p, u32 n, bool ascii_only)
{
	JsonReader r;

	if ((p[0] | 0x20) != '{')
	{
		/* A scalar is stored as an array of one. */
		emit_word(e, 1 | JSON_ARRAY | JSON_SCALAR, 8);

		u32 type = emit_json_scalar(e, p, n, ascii_only);

		patch_word(e, 4, type | JSON_HAS_OFFSET | (e->length - 8), 4);
		return type != NONE;
	}
	r.p = p;
	r.n = n;
	r.depth = r.key_count = 0;
	if (!json_open(&r, e, 0))
		return false;
	for (;;)
	{
		const JsonContainer *c = &r.open[r.depth - 1];

		if (c->done < c->members << c->is_object)
		{
			if (!json_take_child(&r, e, ascii_only))
				return false;
			continue;
		}
		if (--r.depth == 0)
			return c->end == n;

		/* The parent passed over all of this value, and may have taken in text that follows it. */
		if (c->end < n && !is_blank(p[c->end]) && p[c->end] != ',' && (p[c->end] | 0x20) != '}')
			return false;
		r.key_count = c->is_object ? c->next : r.key_count;
		json_close_child(&r, e, JSON_CONTAINER, c->begin, c->end);
	}
}

#endif
