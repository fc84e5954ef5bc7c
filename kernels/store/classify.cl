/* Tags each tuple of a slice with its partition, if it passes the table's checks. */
#include "kernels/store/classify.h"
#include "kernels/tuple/tuple_types.h"

ITEM_KERNEL void
classify_rows(u32 item, GLOBAL const u8 *block, GLOBAL const u8 *tuples,
			  GLOBAL const FormedRow *rows, GLOBAL u32 *tags)
{
	FormedRow row = rows[item];

	tags[item] = row.flags & (ROW_NEEDS_HOST | ROW_UNFORMED)
					 ? NONE
					 : classify_tuple(block, tuples + row.offset, row.length);
}
