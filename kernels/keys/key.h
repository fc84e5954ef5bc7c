/*
 * Sort keys of index entries.
 *
 * An entry's sort key is a string of bytes that orders as the index does. Each column gives a byte
 * that places NULLs, and then its value from the most significant byte down, with the sign bit
 * flipped. Text ends in a zero. A descending column's value is inverted. Last comes the number
 * that breaks ties.
 */
#ifndef KERNELS_KEYS_KEY_H
#define KERNELS_KEYS_KEY_H

#include "kernels/keys/key_types.h"
#include "kernels/lib/bytes.h"

#define PREFIX_BYTES 12
#define TIE_BYTES 6

enum
{
	RANK_FIRST_NULL,
	RANK_VALUE,
	RANK_LAST_NULL
};

/* One column of an entry. */
typedef struct Field
{
	u32 rank;
	u32 begin; /* in the entry */
	u32 end;
} Field;

INLINE u32
entry_word(GLOBAL const u8 *entry, u32 at)
{
	return *(GLOBAL const u16 *) (entry + at);
}

INLINE u64
entry_tie(GLOBAL const u8 *entry, KeyLayout layout)
{
	if (layout.has_trailer)
		return *(GLOBAL const u64 *) (entry + (entry_word(entry, ENTRY_INFO_AT) & ENTRY_SIZE_MASK));
	return (u64) entry_word(entry, 0) << 32 | entry_word(entry, 2) << 16 | entry_word(entry, 4);
}

INLINE bool
entry_has_nulls(GLOBAL const u8 *entry)
{
	return (entry_word(entry, ENTRY_INFO_AT) & ENTRY_HAS_NULLS) != 0;
}

INLINE u32
entry_header_size(GLOBAL const u8 *entry)
{
	return entry_has_nulls(entry) ? ENTRY_HEADER_WITH_NULLS : ENTRY_HEADER;
}

/* Column `number` of an entry, given where the column before it ends. */
INLINE Field
entry_field(GLOBAL const u8 *entry, KeyColumn column, u32 number, u32 at)
{
	Field field = {RANK_VALUE, at, at};
	u32 aligned = (at + column.padding) & ~column.padding;

	if (entry_has_nulls(entry) && !(entry[ENTRY_HEADER + number / 8] >> number % 8 & 1))
		field.rank = column.nulls_come_first ? RANK_FIRST_NULL : RANK_LAST_NULL;
	else if (column.kind != KEY_TEXT)
	{
		field.begin = aligned;
		field.end = aligned + column.size;
	}
	else if (entry[at] & 1)
	{
		/* A header of one byte, which is never padded. */
		field.begin = at + 1;
		field.end = at + (entry[at] >> 1);
	}
	else
	{
		field.begin = aligned + 4;
		field.end = aligned + (*(GLOBAL const u32 *) (entry + aligned) >> 2);
	}
	return field;
}

/* How many bytes of the sort key follow the field's rank. */
INLINE u32
field_length(Field field, KeyColumn column)
{
	return field.end - field.begin + (field.rank == RANK_VALUE && column.kind == KEY_TEXT);
}

INLINE u32
field_byte(GLOBAL const u8 *entry, Field field, KeyColumn column, u32 i)
{
	u32 byte;

	if (column.kind <= KEY_UNSIGNED)
		byte = entry[field.end - 1 - i] ^ (i == 0 && column.kind == KEY_SIGNED ? 0x80 : 0);
	else
		byte = field.begin + i < field.end ? entry[field.begin + i] : 0;
	return column.is_descending ? byte ^ 0xFF : byte;
}

/* Puts byte `position` of the sort key into an item. */
INLINE SortItem
with_byte(SortItem item, u32 position, u32 byte)
{
	if (position < 8)
		item.high |= (u64) byte << (56 - 8 * position);
	else if (position < PREFIX_BYTES)
		item.low |= (u64) byte << (120 - 8 * position);
	return item;
}

FUNCTION SortItem
entry_item(GLOBAL const u8 *entry, u32 number, GLOBAL const KeyColumn *columns, KeyLayout layout)
{
	SortItem item = {0, number};
	u32 at = entry_header_size(entry);
	u32 position = 0;

	for (u32 c = 0; c < layout.column_count && position < PREFIX_BYTES; c++)
	{
		KeyColumn column = columns[c];
		Field field = entry_field(entry, column, c, at);

		item = with_byte(item, position++, field.rank);
		for (u32 i = 0; i < field_length(field, column) && position < PREFIX_BYTES; i++)
			item = with_byte(item, position++, field_byte(entry, field, column, i));
		at = field.end;
	}
	for (u32 i = 0; i < TIE_BYTES && position < PREFIX_BYTES; i++)
		item = with_byte(item, position++, (u32) (entry_tie(entry, layout) >> (40 - 8 * i)) & 0xFF);
	return item;
}

/* Compares whole sort keys. */
OUTLINE bool
entry_precedes(GLOBAL const u8 *a, GLOBAL const u8 *b, GLOBAL const KeyColumn *columns,
			   KeyLayout layout)
{
	u32 a_at = entry_header_size(a);
	u32 b_at = entry_header_size(b);

	for (u32 c = 0; c < layout.column_count; c++)
	{
		KeyColumn column = columns[c];
		Field x = entry_field(a, column, c, a_at);
		Field y = entry_field(b, column, c, b_at);
		u32 shared = MIN(x.end - x.begin, y.end - y.begin);
		u32 i = 0;

		if (x.rank != y.rank)
			return x.rank < y.rank;

		/* An integer is passed over either whole or not at all, so its byte order is no matter. */
		while (i + 8 <= shared && load64(a + x.begin + i) == load64(b + y.begin + i))
			i += 8;
		for (; i < MIN(field_length(x, column), field_length(y, column)); i++)
		{
			u32 first = field_byte(a, x, column, i);
			u32 second = field_byte(b, y, column, i);

			if (first != second)
				return first < second;
		}
		a_at = x.end;
		b_at = y.end;
	}
	return entry_tie(a, layout) < entry_tie(b, layout);
}

#endif
