/* Reads values a byte at a time, decoded, to compare them without storing them. */
#ifndef KERNELS_XML_TEXT_H
#define KERNELS_XML_TEXT_H

#include "kernels/xml/markup.h"

enum
{
	READ_PLAIN,
	READ_CONTENT,   /* markup is dropped, references are replaced, and each line end is LF */
	READ_ATTRIBUTE, /* references are replaced, and line ends and tabs are spaces */
	READ_FRAGMENT,  /* each line end is LF */
	READ_NUMBER
};

#define TEXT_END 0x100u

typedef struct Cursor
{
	GLOBAL const u8 *bytes;
	GLOBAL const u32 *stop; /* the run's flag; NULL for text that is never long */
	u64 queue;              /* bytes that come first, from the lowest; for a number, its value */
	u64 unit;               /* the weight of a number's next digit */
	u32 at;
	u32 end;
	u32 cdata_end; /* 0 outside a CDATA section */
	u16 held;      /* the byte after a run of blank space, or 0 */
	u8 mode;
	u8 normalize; /* 1 before the first word, 2 after it */
} Cursor;

INLINE Cursor
cursor_over(GLOBAL const u8 *bytes, u32 at, u32 end, u32 mode)
{
	Cursor c = {bytes, NULL, 0, 0, at, end, 0, 0, (u8) mode, 0};

	return c;
}

/* Up to eight bytes, from the lowest. */
INLINE Cursor
word_cursor(u64 word)
{
	Cursor c = cursor_over(NULL, 0, 0, READ_PLAIN);

	c.queue = word;
	return c;
}

INLINE Cursor
number_cursor(u64 value)
{
	Cursor c = cursor_over(NULL, 0, 0, READ_NUMBER);

	c.queue = value;
	for (c.unit = 1; value >= 10; value /= 10)
		c.unit *= 10;
	return c;
}

INLINE u64
utf8_word(u32 code)
{
	if (code < 0x80)
		return code;

	u32 more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
	u64 word = (u8) ((0xFF80u >> more) | (code >> (6 * more)));

	for (u32 i = 1; i <= more; i++)
		word |= (u64) (0x80 | ((code >> (6 * (more - i))) & 0x3F)) << (8 * i);
	return word;
}

FUNCTION u32
next_decoded(Cursor *c)
{
	if (c->mode == READ_NUMBER)
	{
		if (c->unit == 0)
			return TEXT_END;

		u32 digit = (u32) (c->queue / c->unit % 10);

		c->unit /= 10;
		return '0' + digit;
	}
	while (c->queue == 0)
	{
		if (c->at >= c->end)
			return TEXT_END;

		u32 byte = c->bytes[c->at];

		/* The flag is looked at now and then, and before any leap that could pass those places. */
		if (UNLIKELY(c->at % 4096 < 2 || byte == '<' || byte == '&') && c->stop != NULL &&
			IS_STOPPED(c->stop))
			return TEXT_END;
		if (c->at == c->cdata_end && c->mode == READ_CONTENT)
		{
			c->at += 3;
			c->cdata_end = 0;
		}
		else if (c->mode == READ_PLAIN || (byte >= ' ' && byte != '<' && byte != '&') ||
				 (byte >= ' ' && (c->cdata_end != 0 || c->mode == READ_FRAGMENT)))
		{
			c->at++;
			return byte;
		}
		else if (byte < ' ')
		{
			c->at += byte == '\r' && c->bytes[c->at + 1] == '\n' ? 2 : 1;
			return c->mode == READ_ATTRIBUTE ? ' ' : byte == '\r' ? '\n' : byte;
		}
		else if (byte == '&')
		{
			u32 length = read_reference(c->bytes, c->at, &byte);

			c->at += MAX(length, 1u);
			c->queue = utf8_word(byte);
		}
		else if (c->bytes[c->at + 1] == '!' && c->bytes[c->at + 2] == '[')
		{
			c->at += CDATA_OPENER_LENGTH;
			c->cdata_end = find_cdata_closer(c->bytes, c->at, c->end);
		}
		else
			c->at = skip_markup(c->bytes, c->at, c->end);
	}

	u32 byte = (u8) c->queue;

	c->queue >>= 8;
	return byte;
}

/* The next byte, or TEXT_END. */
OUTLINE u32
next_byte(Cursor *c)
{
	u32 byte = c->held;
	bool spaced = false;

	c->held = 0;
	while (byte == 0)
	{
		byte = next_decoded(c);
		if (!c->normalize)
			return byte;
		if (is_blank(byte))
		{
			spaced = c->normalize == 2;
			byte = 0;
		}
	}
	c->normalize = 2;
	if (!spaced || byte == TEXT_END)
		return byte;
	c->held = (u16) byte;
	return ' ';
}

/* Whether `text` begins with `start`; if `wholly`, whether they are equal. */
OUTLINE bool
begins_with(Cursor text, Cursor start, bool wholly)
{
	for (;;)
	{
		u32 wanted = next_byte(&start);

		if (wanted == TEXT_END && !wholly)
			return true;
		if (next_byte(&text) != wanted)
			return false;
		if (wanted == TEXT_END)
			return true;
	}
}

INLINE bool
is_blank_text(Cursor c)
{
	c.normalize = 1;
	return next_byte(&c) == TEXT_END;
}

INLINE bool
same_text(Cursor a, Cursor b)
{
	return begins_with(a, b, true);
}

/* A part of more bytes than this is searched for by its hash. */
#define SHORT_PART 32

#define ROLLING_BASE 1103515245UL
#define ROLLING_PRIME 2147483647UL

/* Rabin and Karp's search, which needs no table. `ahead` runs the part's length before `text`. */
OUTLINE bool
contains_long_text(Cursor text, Cursor part)
{
	Cursor ahead = text;
	Cursor rest = part;
	u64 wanted = 0;
	u64 hash = 0;
	u64 weight = 1; /* of a byte that has just left the hash */
	u32 byte;

	while ((byte = next_byte(&rest)) != TEXT_END)
	{
		wanted = (wanted * ROLLING_BASE + byte) % ROLLING_PRIME;
		weight = weight * ROLLING_BASE % ROLLING_PRIME;
		if ((byte = next_byte(&ahead)) == TEXT_END)
			return false;
		hash = (hash * ROLLING_BASE + byte) % ROLLING_PRIME;
	}
	while (hash != wanted || !begins_with(text, part, false))
	{
		if ((byte = next_byte(&ahead)) == TEXT_END)
			return false;
		hash = (hash * ROLLING_BASE + byte + (ROLLING_PRIME - weight) * next_byte(&text)) %
			   ROLLING_PRIME;
	}
	return true;
}

OUTLINE bool
contains_text(Cursor text, Cursor part)
{
	if (part.end - part.at > SHORT_PART)
		return contains_long_text(text, part);

	u32 first = next_byte(&part);
	u32 byte;

	if (first == TEXT_END)
		return true;
	while ((byte = next_byte(&text)) != TEXT_END)
		if (byte == first && begins_with(text, part, false))
			return true;
	return false;
}

/* A decimal number of 18 digits. Comparing these needs no floating point on the device. */
typedef struct Number
{
	u64 digits; /* 0, or at least NUMBER_LEAST */
	i64 exponent;
	i32 sign; /* -1, 0 or 1, or NOT_A_NUMBER */
} Number;

#define NUMBER_LEAST 100000000000000000UL
#define NOT_A_NUMBER 2

/* As XPath's number(), but with exponents, which libxml2 takes too. */
OUTLINE Number
read_number(Cursor c)
{
	Number n = {0, 0, 1};
	bool has_digits = false;
	bool has_point = false;
	i64 exponent = 0;
	bool shrinks = false;

	c.normalize = 1;

	u32 byte = next_byte(&c);

	for (bool first = true;; first = false, byte = next_byte(&c))
	{
		if (first && byte == '-')
			n.sign = -1;
		else if (byte == '.' && !has_point)
			has_point = true;
		else if (!is_digit(byte))
			break;
		else
		{
			has_digits = true;
			n.exponent += (n.digits >= NUMBER_LEAST) - has_point;
			if (n.digits < NUMBER_LEAST)
				n.digits = n.digits * 10 + (byte - '0');
		}
	}
	if (byte == 'e' || byte == 'E')
		for (bool first = true;; first = false)
		{
			byte = next_byte(&c);
			if (first && (byte == '-' || byte == '+'))
				shrinks = byte == '-';
			else if (is_digit(byte))
				exponent = MIN(exponent * 10 + (byte - '0'), (i64) 1000000);
			else
				break;
		}
	n.exponent += shrinks ? -exponent : exponent;
	for (; n.digits != 0 && n.digits < NUMBER_LEAST; n.exponent--)
		n.digits *= 10;
	n.sign = !has_digits || byte != TEXT_END ? NOT_A_NUMBER : n.digits == 0 ? 0 : n.sign;
	return n;
}

/* Negative, zero or positive. Neither is NOT_A_NUMBER. */
INLINE i32
compare_numbers(Number a, Number b)
{
	if (a.sign != b.sign)
		return a.sign - b.sign;
	if (a.exponent != b.exponent)
		return a.exponent < b.exponent ? -a.sign : a.sign;
	return a.digits == b.digits ? 0 : a.digits < b.digits ? -a.sign : a.sign;
}

#endif
