/* References, and the ends of comments, CDATA sections, instructions and tags. */
#ifndef KERNELS_XML_MARKUP_H
#define KERNELS_XML_MARKUP_H

#include "kernels/xml/index_types.h"
#include "kernels/xml/names.h"

#define WORD3(a, b, c) ((u64) (a) | (u64) (b) << 8 | (u64) (c) << 16)
#define CDATA_OPENER_LENGTH 9

INLINE bool
is_xml_character(u32 c)
{
	if (c < 0x20)
		return c == '\t' || c == '\n' || c == '\r';
	return c < 0xD800 || (c >= 0xE000 && c < 0xFFFE) || (c >= 0x10000 && c <= 0x10FFFF);
}

FUNCTION u32
read_numeric_reference(GLOBAL const u8 *text, u32 at, u32 *code)
{
	bool hex = text[at + 2] == 'x';
	u32 first = hex ? 3 : 2;
	u32 value = 0;

	for (u32 i = first; i < XML_MAX_REFERENCE; i++)
	{
		u32 c = text[at + i];

		if (c == ';' && i > first)
		{
			*code = value;
			return i + 1;
		}
		if (!is_digit(c) && !(hex && (c | 0x20) - 'a' < 6))
			break;
		value = value * (hex ? 16 : 10) + (is_digit(c) ? c - '0' : (c | 0x20) - 'a' + 10);
		value = MIN(value, 0x110000u);
	}
	return 0;
}

/* The length of the reference whose & is at `at`, or 0 if it is malformed or unknown. */
INLINE u32
read_reference(GLOBAL const u8 *text, u32 at, u32 *code)
{
	u64 word = load64(text + at + 1);
	u64 three = word & 0xFFFFFF;
	u64 five = word & 0xFFFFFFFFFFUL;

	/* No branch tells the five names apart: in escaped HTML it would be mispredicted. */
	u32 less = three == WORD3('l', 't', ';');
	u32 greater = three == WORD3('g', 't', ';');
	u32 ampersand = (u32) word == (WORD3('a', 'm', 'p') | (u64) ';' << 24);
	u32 quote = five == (WORD3('q', 'u', 'o') | WORD3('t', ';', 0) << 24);
	u32 apostrophe = five == (WORD3('a', 'p', 'o') | WORD3('s', ';', 0) << 24);

	*code = less * '<' + greater * '>' + ampersand * '&' + quote * '"' + apostrophe * '\'';
	if ((u8) word == '#')
		return read_numeric_reference(text, at, code);
	return 4 * (less + greater) + 5 * ampersand + 6 * (quote + apostrophe);
}

/* Where the two bytes first stand together in [at, limit), or `limit`. */
OUTLINE u32
find_pair(GLOBAL const u8 *text, u32 at, u32 limit, u8 first, u8 second)
{
	for (; at + 1 < limit; at += 63)
	{
		Block block;

		block_load(&block, text + at);

		u64 pairs = block_equal(&block, first) & (block_equal(&block, second) >> 1);

		if (pairs != 0)
			return at + CTZ64(pairs) + 1 < limit ? at + CTZ64(pairs) : limit;
	}
	return limit;
}

/* Where "]]>" first stands in [at, limit), or `limit`. */
FUNCTION u32
find_cdata_closer(GLOBAL const u8 *text, u32 at, u32 limit)
{
	while ((at = find_pair(text, at + 1, limit, ']', '>')) < limit)
		if (text[at - 1] == ']')
			return at - 1;
	return limit;
}

INLINE bool
follows_cdata_closer(GLOBAL const u8 *text, u32 at)
{
	return (load64(text + at - 3) & 0xFFFFFF) == WORD3(']', ']', '>');
}

/* The end of the well-formed tag, comment or instruction at `at`, or `limit` or more. */
OUTLINE u32
skip_markup(GLOBAL const u8 *text, u32 at, u32 limit)
{
	if (text[at + 1] == '!')
		return find_pair(text, at + 4, limit, '-', '-') + 3;
	if (text[at + 1] == '?')
		return find_pair(text, at + 2, limit, '?', '>') + 2;
	for (u8 quote = 0; at < limit; at++)
	{
		u8 c = text[at];

		if (quote != 0)
			quote = c == quote ? 0 : quote;
		else if (c == '>')
			break;
		else if (c == '"' || c == '\'')
			quote = c;
	}
	return at + 1;
}

/* The first byte in [from, end) whose bit is set in one field of XmlBits, or `end`. */
#define DEFINE_NEXT(name, field)                                                                   \
	INLINE u32 name(GLOBAL const XmlBits *bits, u32 from, u32 end)                                 \
	{                                                                                              \
		while (from < end)                                                                         \
		{                                                                                          \
			u64 rest = bits[from / 64].field >> (from % 64);                                       \
                                                                                                   \
			if (rest != 0)                                                                         \
				return MIN(from + CTZ64(rest), end);                                               \
			from = (from | 63) + 1;                                                                \
		}                                                                                          \
		return end;                                                                                \
	}
DEFINE_NEXT(next_open, opens)
DEFINE_NEXT(next_quote, quotes)
DEFINE_NEXT(next_special, specials)
DEFINE_NEXT(next_pending, pending)

/* For a short range, no branch depends on where the blocks end. */
INLINE bool
has_special(GLOBAL const XmlBits *bits, u32 from, u32 end)
{
	if (end - from - 1 >= 63)
		return next_special(bits, from, end) != end;

	u64 first = bits[from / 64].specials >> (from % 64);
	u64 second = bits[(end - 1) / 64].specials << 1 << (63 - from % 64);

	return (first | second) << (64 - (end - from)) != 0;
}

/* The last part that begins at or before `at`. The prefix counts to the first. */
FUNCTION u32
part_at(GLOBAL const XmlPart *parts, u32 count, u32 at)
{
	u32 low = 0;

	for (; count > 1; count -= count / 2)
		if (parts[low + count / 2].begin <= at)
			low += count / 2;
	return low;
}

/* How many nodes begin before `at`. */
FUNCTION u32
nodes_before(GLOBAL const XmlNode *nodes, u32 count, u32 at)
{
	u32 low = 0;

	while (low < count)
	{
		u32 middle = low + (count - low) / 2;

		if (nodes[middle].begin < at)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* The offset after a closed node. */
INLINE u32
node_after(GLOBAL const u8 *text, GLOBAL const XmlNode *node)
{
	if ((node->flags & (NODE_ELEMENT | NODE_EMPTY_TAG)) != NODE_ELEMENT)
		return node->close;

	u32 at = node->close + 2 + node->name_length;

	while (is_blank(text[at]))
		at++;
	return at + 1;
}

#endif
