/*
 * Respelling between the server's encoding and what kernels read.
 *
 * A character that converts to one code point and back becomes that code point in UTF-8. Any other
 * (unassigned, a duplicate, or of SQL_ASCII or MULE_INTERNAL) becomes an escape: a byte that UTF-8
 * never uses, which gives its length, and then its bits in continuation bytes.
 */
#include "postgres.h"

#include "catalog/pg_conversion.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "text/encoding.h"

#define ESCAPE_BASE 0xF8
#define ESCAPE_LENGTH(bytes) (1 + (8 * (bytes) + 5) / 6)
#define MAX_CHARACTER 4

#define MEMO_BITS 15

typedef struct Character
{
	uint8 length;
	uint8 bytes[ESCAPE_LENGTH(MAX_CHARACTER)];
} Character;

/* A slot of a direct-mapped cache, since a conversion costs a function look-up. */
typedef struct Memo
{
	Character from;
	Character to;
} Memo;

static Memo *memos[2];

/* By the built-in conversion, whatever the search path. The length is 0 if there is none. */
static Character
convert(Character from, int source, int target)
{
	Oid function = FindDefaultConversion(PG_CATALOG_NAMESPACE, source, target);
	unsigned char out[MAX_CHARACTER * MAX_CONVERSION_GROWTH + 1];
	Character to = {0};

	if (OidIsValid(function) &&
		pg_do_encoding_conversion_buf(function, source, target, from.bytes, from.length, out,
									  sizeof(out), true) == from.length &&
		strlen((char *) out) == (size_t) pg_encoding_mblen(target, (char *) out))
	{
		to.length = strlen((char *) out);
		memcpy(to.bytes, out, to.length);
	}
	return to;
}

static Character
to_kernels(Character from)
{
	Character to = convert(from, GetDatabaseEncoding(), PG_UTF8);

	if (to.length > 1)
	{
		Character back = convert(to, PG_UTF8, GetDatabaseEncoding());

		if (memcmp(&back, &from, sizeof(Character)) == 0)
			return to;
	}

	uint64 bits = 0;

	for (int i = 0; i < from.length; i++)
		bits |= (uint64) from.bytes[i] << (8 * i);
	to = (Character){ESCAPE_LENGTH(from.length), {ESCAPE_BASE + from.length}};
	for (int i = 1; i < to.length; i++, bits >>= 6)
		to.bytes[i] = 0x80 | (bits & 0x3F);
	return to;
}

static bool
is_escape(uint8 lead)
{
	return lead > ESCAPE_BASE && lead <= ESCAPE_BASE + MAX_CHARACTER;
}

static Character
from_kernels(Character from)
{
	if (!is_escape(from.bytes[0]))
		return convert(from, PG_UTF8, GetDatabaseEncoding());

	Character to = {.length = from.bytes[0] - ESCAPE_BASE};
	uint64 bits = 0;

	for (int i = 1; i < from.length; i++)
		bits |= (uint64) (from.bytes[i] & 0x3F) << (6 * (i - 1));
	for (int i = 0; i < to.length; i++, bits >>= 8)
		to.bytes[i] = (uint8) bits;
	return to;
}

static const Memo *
respell_character(const uint8 *p, size_t available, Direction direction)
{
	size_t length = direction == TO_KERNELS ? pg_encoding_mblen(GetDatabaseEncoding(), (char *) p)
					: is_escape(*p)         ? ESCAPE_LENGTH(*p - ESCAPE_BASE)
											: pg_utf_mblen(p);
	Character from = {.length = Min(length, available)};
	uint32 hash = 0;

	for (int i = 0; i < from.length; i++)
	{
		from.bytes[i] = p[i];
		hash = hash * 128 + (hash >> MEMO_BITS) + p[i];
	}
	if (memos[direction] == NULL)
		memos[direction] = MemoryContextAllocZero(TopMemoryContext, sizeof(Memo) << MEMO_BITS);

	Memo *memo = &memos[direction][(hash ^ (hash >> MEMO_BITS)) % (1 << MEMO_BITS)];

	if (memcmp(&memo->from, &from, sizeof(Character)) != 0)
	{
		Character to = direction == TO_KERNELS ? to_kernels(from) : from_kernels(from);

		if (to.length == 0)
			elog(ERROR, "the device returned a character that is not in the server's encoding");
		*memo = (Memo){from, to};
	}
	return memo;
}

static size_t
ascii_prefix(const uint8 *p, size_t size)
{
	size_t i = 0;

	for (uint64 word; i + sizeof(word) <= size; i += sizeof(word))
	{
		memcpy(&word, p + i, sizeof(word));
		if (word & UINT64CONST(0x8080808080808080))
			break;
	}
	while (i < size && !IS_HIGHBIT_SET(p[i]))
		i++;
	return i;
}

static bool
is_ascii(const text *value)
{
	size_t size = VARSIZE_ANY_EXHDR(value);

	return ascii_prefix((const uint8 *) VARDATA_ANY(value), size) == size;
}

/* Appends the respelled text as a varlena, padded as an array's element is. */
static void
append_respelled(StringInfo out, const text *value, Direction direction)
{
	const uint8 *p = (const uint8 *) VARDATA_ANY(value);
	const uint8 *end = p + VARSIZE_ANY_EXHDR(value);
	int start = out->len;

	appendStringInfoSpaces(out, VARHDRSZ);
	while (p < end)
	{
		CHECK_FOR_INTERRUPTS();
		if (IS_HIGHBIT_SET(*p))
		{
			const Memo *memo = respell_character(p, end - p, direction);

			appendBinaryStringInfoNT(out, (const char *) memo->to.bytes, memo->to.length);
			p += memo->from.length;
			continue;
		}

		size_t plain = ascii_prefix(p, end - p);

		appendBinaryStringInfoNT(out, (const char *) p, (int) plain);
		p += plain;
	}
	SET_VARSIZE(out->data + start, out->len - start);
	appendBinaryStringInfo(out, "\0\0\0", (int) INTALIGN(out->len) - out->len);
}

text *
respell_text(text *value, Direction direction)
{
	StringInfoData out;

	if (is_ascii(value))
		return value;
	initStringInfo(&out);
	append_respelled(&out, value, direction);
	return (text *) out.data;
}

static const char *
next_element(const char *element)
{
	return element + INTALIGN(VARSIZE_ANY(element));
}

ArrayType *
respell_array(ArrayType *array, Direction direction)
{
	const char *end = (const char *) array + ARR_SIZE(array);
	const char *element = ARR_DATA_PTR(array);
	StringInfoData out;

	while (element < end && is_ascii((const text *) element))
		element = next_element(element);
	if (element >= end)
		return array;

	initStringInfo(&out);
	appendBinaryStringInfo(&out, (const char *) array, (int) (element - (const char *) array));
	for (; element < end; element = next_element(element))
		append_respelled(&out, (const text *) element, direction);
	SET_VARSIZE(out.data, out.len);
	return (ArrayType *) out.data;
}
