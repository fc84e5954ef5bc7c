/* inet, bytea and enums. */
#ifndef KERNELS_TUPLE_BINARY_H
#define KERNELS_TUPLE_BINARY_H

#include "kernels/tuple/dates.h"
#include "kernels/tuple/datum.h"
#include "kernels/tuple/rare_types.h"
#include "kernels/tuple/words.h"

#define IPV6_GROUPS 8

/* A decimal number of at most `most`, with no leading zero. */
INLINE bool
take_small_number(GLOBAL const u8 *p, u32 *at, u32 n, u32 most, u32 *number)
{
	u32 start = *at;
	u32 digits = take_digits(p, at, n, number);

	return digits - 1 < 3 && *number <= most && (digits == 1 || p[start] != '0');
}

/* Returns where the address ends, or 0. Its first byte is the lowest of the word. */
INLINE u32
ipv4_read(GLOBAL const u8 *p, u32 n, u32 *address)
{
	u32 at = 0;

	*address = 0;
	for (u32 i = 0, octet; i < 4; i++)
	{
		if ((i > 0 && !take_byte(p, &at, n, '.')) || !take_small_number(p, &at, n, 255, &octet))
			return 0;
		*address |= octet << (8 * i);
	}
	return at;
}

/* Groups of hexadecimal digits, with at most one "::". Returns where they end, or 0. */
INLINE u32
ipv6_read(GLOBAL const u8 *p, u32 n, u16 *groups)
{
	u32 gap = n >= 2 && p[0] == ':' && p[1] == ':' ? 0 : NONE;
	u32 at = gap == 0 ? 2 : 0;
	u32 count = 0;

	while (count != gap || (at < n && p[at] != '/'))
	{
		u32 start = at;
		u32 group = 0;

		for (; at < n && hex_value(p[at]) < 16; at++)
			group = group << 4 | hex_value(p[at]);
		if (at - start - 1 >= 4 || count == IPV6_GROUPS)
			return 0;
		groups[count++] = (u16) group;
		if (!take_byte(p, &at, n, ':'))
			break;
		if (gap == NONE && take_byte(p, &at, n, ':'))
			gap = count;
	}
	if ((gap == NONE) != (count == IPV6_GROUPS))
		return 0;
	for (u32 i = IPV6_GROUPS, zeros = IPV6_GROUPS - count; i > MIN(gap, (u32) IPV6_GROUPS); i--)
		groups[i - 1] = i - 1 >= gap + zeros ? groups[i - 1 - zeros] : 0;
	return at;
}

/* The family, the length of the prefix, and the address. */
OUTLINE bool
emit_inet(Emitter *e, GLOBAL const u8 *p, u32 n)
{
	u16 groups[IPV6_GROUPS];
	u32 address;
	u32 at = ipv4_read(p, n, &address);
	bool is_ipv4 = at > 0;
	u32 bits = is_ipv4 ? 32 : 128;

	if (!is_ipv4)
		at = ipv6_read(p, n, groups);
	if (at == 0 || (take_byte(p, &at, n, '/') && !take_small_number(p, &at, n, bits, &bits)) ||
		at != n)
		return false;
	emit_word(e, (is_ipv4 ? INET_FAMILY_4 : INET_FAMILY_6) | bits << 8, 2);
	if (is_ipv4)
		emit_word(e, address, 4);
	for (u32 i = 0; !is_ipv4 && i < IPV6_GROUPS; i++)
		emit_word(e, (u32) (groups[i] >> 8 | groups[i] << 8), 2);
	return true;
}

/* \x and pairs of digits, or text with no backslash. */
INLINE bool
emit_bytea(Emitter *e, GLOBAL const u8 *p, u32 n)
{
	u32 seen = 0;

	if (n < 2 || p[0] != '\\')
	{
		for (u32 i = 0; i < n; i++)
			seen |= p[i] == '\\';
		emit_bytes(e, p, n);
		return seen == 0;
	}
	for (u32 i = 2; i + 1 < n; i += 2)
	{
		u32 byte = hex_value(p[i]) << 4 | hex_value(p[i + 1]);

		seen |= byte;
		emit_byte(e, (u8) byte);
	}
	return p[1] == 'x' && n % 2 == 0 && seen < 256;
}

/*
 * Shorter texts come first, and then lower bytes: the order of enum labels here, and of jsonb keys.
 */
INLINE i32
compare_by_length(GLOBAL const u8 *a, u32 a_length, GLOBAL const u8 *b, u32 b_length)
{
	if (a_length != b_length)
		return (i32) a_length - (i32) b_length;
	for (u32 i = 0; i < a_length; i++)
		if (a[i] != b[i])
			return (i32) a[i] - b[i];
	return 0;
}

INLINE bool
enum_read(GLOBAL const u8 *p, u32 n, GLOBAL const EnumLabel *labels, u32 count, u64 *value)
{
	for (u32 low = 0; low < count;)
	{
		u32 middle = (low + count) / 2;
		i32 order = compare_by_length(p, n, labels[middle].text, labels[middle].length);

		*value = labels[middle].oid;
		if (order == 0)
			return true;
		if (order < 0)
			count = middle;
		else
			low = middle + 1;
	}
	return false;
}

#endif
