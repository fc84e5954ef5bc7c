/* Names and blank space, by XML 1.0, fifth edition. */
#ifndef KERNELS_XML_NAMES_H
#define KERNELS_XML_NAMES_H

#include "kernels/lib/bytes.h"
#include "kernels/lib/utf8.h"
#include "kernels/xml/name_types.h"

INLINE bool
is_blank(u32 c)
{
	return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

INLINE bool
is_digit(u32 c)
{
	return c - '0' < 10;
}

INLINE bool
is_letter(u32 c)
{
	return (c | 0x20) - 'a' < 26;
}

INLINE u32
skip_blanks(GLOBAL const u8 *text, u32 at, u32 limit)
{
	while (at < limit && is_blank(text[at]))
		at++;
	return at;
}

INLINE bool
looking_at(GLOBAL const u8 *text, u32 at, CONSTANT char *word)
{
	for (u32 i = 0; word[i] != '\0'; i++)
		if (text[at + i] != (u8) word[i])
			return false;
	return true;
}

FUNCTION bool
is_wide_name_character(u32 c, bool first)
{
	if (c == 0xB7 || (c >= 0x300 && c <= 0x36F) || c == 0x203F || c == 0x2040)
		return !first;
	if (c <= 0x1FFF)
		return c >= 0xC0 && c != 0xD7 && c != 0xF7 && c != 0x37E;
	return c == 0x200C || c == 0x200D || (c >= 0x2070 && c <= 0x218F) ||
		   (c >= 0x2C00 && c <= 0x2FEF) || (c >= 0x3001 && c <= 0xD7FF) ||
		   (c >= 0xF900 && c <= 0xFDCF) || (c >= 0xFDF0 && c <= 0xFFFD) ||
		   (c >= 0x10000 && c <= 0xEFFFF);
}

/* How many of the next NAME_STEP bytes are ASCII letters, digits, "-", "." or "_". */
#ifdef SIGN_BITS
#define NAME_STEP 16

INLINE u32
plain_name_run(GLOBAL const u8 *p)
{
	typedef char Part __attribute__((vector_size(16)));
	Part v = *(GLOBAL const Bytes16 *) p;
	Part lower = v | (char) 0x20;
	Part plain = (Part) (((lower >= (char) 'a') & (lower <= (char) 'z')) | (v == (char) '_') |
						 ((v >= (char) '-') & (v <= (char) '9') & (v != (char) '/')));

	return CTZ64(~(u64) (u32) __builtin_ia32_pmovmskb128(plain));
}
#else
#define NAME_STEP 8

INLINE u32
plain_name_run(GLOBAL const u8 *p)
{
	u64 word = load64(p);
	u64 low = word & EACH_BYTE(0x7F);
	u64 plain = BYTES_IN(low | EACH_BYTE(0x20), 'a', 'z') | BYTES_IN(low, '0', '9') |
				BYTES_IN(low, '-', '.') | BYTES_IN(low, '_', '_');
	u64 others = (~plain | word) & EACH_BYTE(0x80);

	return others == 0 ? NAME_STEP : CTZ64(others) / 8;
}
#endif

/* The end of the name at `begin`, which is `begin` if there is none. *colon is its first colon. */
INLINE u32
scan_name(GLOBAL const u8 *text, u32 begin, u32 limit, u32 *colon)
{
	u32 at = begin;

	*colon = NONE;
	if (text[at] >= '-' && text[at] <= '9')
		return at;
	while (at < limit)
	{
		u32 run = plain_name_run(text + at);

		at += run;
		if (UNLIKELY(run == NAME_STEP))
			continue;

		u32 code = text[at];

		if (LIKELY(code < 0x80 && code != ':') || at >= limit)
			break;
		if (code == ':')
			*colon = MIN(*colon, at);

		u32 length = utf8_decode(text + at, limit - at, &code);

		if (length == 0 || (length > 1 && !is_wide_name_character(code, at == begin)))
			break;
		at += length;
	}
	return MIN(at, limit);
}

/* Where the local part of a name begins, given scan_name()'s colon. */
INLINE u32
local_name_begin(u32 begin, u32 end, u32 colon)
{
	return colon > begin && colon < end - 1 ? colon + 1 : begin;
}

/* Equal for local names that differ only in ASCII case, "_", "-" and ".". */
INLINE u8
name_key(GLOBAL const u8 *text, u32 begin, u32 end)
{
	u32 last = end - 1;

	if (LIKELY(text[begin] > '_' && text[last] > '_'))
		return (u8) NAME_KEY(text[begin], text[last]);
	while (begin < end && NAME_IGNORES(text[begin]))
		begin++;
	if (begin == end)
		return 0;
	while (NAME_IGNORES(text[last]))
		last--;
	return (u8) NAME_KEY(text[begin], text[last]);
}

#endif
