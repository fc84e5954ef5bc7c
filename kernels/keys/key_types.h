/* Index entries as the sorting kernels see them. */
#ifndef KERNELS_KEYS_KEY_TYPES_H
#define KERNELS_KEYS_KEY_TYPES_H

#include "kernels/lib/types.h"

/* An entry is an IndexTuple: a tid of three 16-bit words, 16 bits of size and flags, and values. */
#define ENTRY_INFO_AT 6
#define ENTRY_SIZE_MASK 0x1FFF
#define ENTRY_HAS_NULLS 0x8000
#define ENTRY_HEADER 8
#define ENTRY_HEADER_WITH_NULLS 16

typedef enum KeyKind
{
	KEY_SIGNED,
	KEY_UNSIGNED,
	KEY_BYTES, /* of a fixed size, ordered as by memcmp() */
	KEY_TEXT   /* an uncompressed varlena with no zero byte, ordered likewise */
} KeyKind;

typedef struct KeyColumn
{
	u32 kind;
	u32 size;    /* unused for text */
	u32 padding; /* one less than the alignment */
	u16 is_descending;
	u16 nulls_come_first;
} KeyColumn;

typedef struct KeyLayout
{
	u32 column_count;
	u32 has_trailer; /* a 64-bit number follows each entry, and orders equal keys in place of tids
					  */
} KeyLayout;

/* What is sorted in an entry's stead: the first 12 bytes of its sort key, and then its number. */
typedef struct SortItem
{
	u64 high;
	u64 low;
} SortItem;

/* Items are first sorted in tiles of this many. */
#define SORT_TILE 8

#endif
