/* Character references, as the HTML standard reads them outside attributes. */
#ifndef KERNELS_TEXT_HTML_REFERENCE_H
#define KERNELS_TEXT_HTML_REFERENCE_H

#include "kernels/lib/bytes.h"
#include "kernels/text/entity.h"
#include "kernels/text/html_types.h"

#define LAST_CODE_POINT 0x10FFFF
#define EIGHT_ZERO_DIGITS 0x3030303030303030UL

/* References from 0x80 to 0x9F mean what those bytes mean in Windows-1252. */
TABLE u16 windows_1252[32] = {0x20AC, 0x0081, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021,
							  0x02C6, 0x2030, 0x0160, 0x2039, 0x0152, 0x008D, 0x017D, 0x008F,
							  0x0090, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
							  0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x009D, 0x017E, 0x0178};

typedef struct Reference
{
	u64 bytes; /* in the database's encoding, lowest first; 0 if this is no reference */
	u32 end;   /* a number may have more digits and a semicolon after this */
	u32 base;  /* of a number, or 0 */
} Reference;

INLINE bool
is_letter(u8 c)
{
	return (u32) ((c | 32) - 'a') < 26;
}

INLINE bool
is_letter_or_digit(u8 c)
{
	return is_letter(c) || (u32) (c - '0') < 10;
}

/* 16 or more if c is no hexadecimal digit. */
INLINE u32
digit_value(u8 c)
{
	return (u32) (c - '0') < 10 ? (u32) (c - '0') : is_letter(c) ? (c & 31u) + 9 : 16;
}

/* The character's bytes, lowest first, or 0 if the database's encoding lacks it. */
FUNCTION u32
encode_character(GLOBAL const HtmlTables *tables, u32 code)
{
	if (code < 0x80)
		return code;
	if (tables->charset_size > 0)
	{
		GLOBAL const u32 *codes = (GLOBAL const u32 *) (tables + 1);
		u32 i = find_owner(codes, tables->charset_size, code);

		return codes[i] == code ? codes[tables->charset_size + i] : 0;
	}

	u32 more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
	u32 bytes = 0;

	for (u32 i = 0; i < more; i++, code >>= 6)
		bytes = bytes << 8 | 0x80 | (code & 0x3F);
	return bytes << 8 | ((0xFF80u >> more) & 0xFF) | code;
}

INLINE u32
encoded_length(u64 bytes)
{
	return 8 - CLZ64(bytes) / 8;
}

/* `at` follows the "&#". */
INLINE Reference
read_numeric_reference(GLOBAL const HtmlTables *tables, GLOBAL const u8 *text, u32 at, u32 limit)
{
	Reference r = {0, at, 10};
	u32 code = 0;

	if (at < limit && (text[at] | 32) == 'x')
	{
		r.base = 16;
		at++;
	}
	for (r.end = at; r.end + 8 <= limit && load64(text + r.end) == EIGHT_ZERO_DIGITS;)
		r.end += 8;
	while (r.end < limit && code <= LAST_CODE_POINT && digit_value(text[r.end]) < r.base)
		code = code * r.base + digit_value(text[r.end++]);
	if (r.end == at)
		return r;

	if (code == 0 || code > LAST_CODE_POINT || (code >= 0xD800 && code < 0xE000))
		code = 0xFFFD;
	else if (code >= 0x80 && code < 0xA0)
		code = windows_1252[code - 0x80];
	r.bytes = encode_character(tables, code);
	return r;
}

/* `at` follows the "&". The longest name wins, and only a few may go without their semicolon. */
INLINE Reference
read_named_reference(GLOBAL const HtmlTables *tables, GLOBAL const EntityTable *entities,
					 GLOBAL const u8 *text, u32 at, u32 limit)
{
	Reference r = {0, at, 0};
	GLOBAL const Entity *entity = NULL;
	u32 n = 0;

	while (n < ENTITY_NAME_MAX && at + n < limit && is_letter_or_digit(text[at + n]))
		n++;
	if (at + n < limit && text[at + n] == ';')
		entity = entity_find(entities, text + at, n);
	r.end = at + n + 1;
	for (n = MIN(n, ENTITY_BARE_NAME_MAX); entity == NULL && n > 0; n--)
	{
		entity = entity_find(entities, text + at, n);
		if (entity != NULL && !entity->bare)
			entity = NULL;
		r.end = at + n;
	}
	if (entity == NULL)
		return r;

	r.bytes = encode_character(tables, entity->first);
	if (r.bytes != 0 && entity->second != 0)
	{
		u64 second = encode_character(tables, entity->second);

		r.bytes = second != 0 ? r.bytes | second << (8 * encoded_length(r.bytes)) : 0;
	}
	return r;
}

#endif
