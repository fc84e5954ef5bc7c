/* Applies the options trim, null and missing to cells, for the parsers that leave them to the
 * reader. */
#include "kernels/tuple/clean_types.h"
#include "kernels/tuple/words.h"

/* The texts follow each other, each after a byte with its length. */
INLINE bool
is_listed(GLOBAL const u8 *p, u32 n, GLOBAL const u8 *texts, u32 size)
{
	for (u32 at = 0; at < size; at += 1 + texts[at])
		if (texts[at] == n && same_bytes(p, texts + at + 1, n))
			return true;
	return false;
}

/* An item for each cell. `columns` is not 0. */
ITEM_KERNEL void
clean_cell(u32 item, GLOBAL Cell *cells, GLOBAL const u8 *text, GLOBAL const u8 *scratch,
		   GLOBAL const CleanRule *rules, GLOBAL const u8 *nulls, u32 columns, u32 text_size,
		   u32 scratch_size)
{
	CleanRule rule = rules[item % columns];
	Cell cell = cells[item];
	u32 in_scratch = cell.size & CELL_IN_SCRATCH;
	u32 n = CELL_LENGTH(cell.size);

	if (!CELL_HAS_TEXT(cell.size) ||
		(u64) cell.offset + n > (in_scratch ? scratch_size : text_size))
		return;

	GLOBAL const u8 *start = (in_scratch ? scratch : text) + cell.offset;
	GLOBAL const u8 *p = start;

	if (rule.compares_trimmed)
		trim_blanks(&p, &n);
	if (is_listed(p, n, nulls, rule.nulls_size))
		cells[item].size = CELL_NULL;
	else if (rule.trims)
	{
		Cell trimmed = {cell.offset + (u32) (p - start), n | in_scratch};

		cells[item] = trimmed;
	}
}
