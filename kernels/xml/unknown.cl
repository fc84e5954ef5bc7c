/* The members of rows that no column takes: their names, or their values as JSON. */
#include "kernels/xml/json.h"

/* A name that finds no room in this many slots calls for a larger table. */
#define MAX_PROBES 64

INLINE void
claims_begin(RowClaims *r, GLOBAL const u8 *program, XmlLayout layout, u32 table,
			 GLOBAL const u32 *row_counts, u32 row)
{
	r->table = &SECTION(XmlRowSet, tables)[table];
	r->claims = SECTION(XmlClaim, claims);
	r->row_counts = row_counts;
	r->row = row;
	r->has_fits = false;
}

INLINE bool
is_known(GLOBAL const u32 *known, u32 hash)
{
	for (u32 at = NAME_SLOT(hash); known[at % KNOWN_NAME_SLOTS] != 0; at++)
		if (known[at % KNOWN_NAME_SLOTS] == (hash | 1))
			return true;
	return false;
}

/* Whether the member at `other` has this name. The "<" is part of an element's. */
INLINE bool
has_same_name(GLOBAL const u8 *text, u32 other, u32 begin, u32 length)
{
	/* A byte at a time, since the other may be short and stand at the end of the window. */
	for (u32 i = 0; i < length; i++)
		if (text[other + i] != text[begin + i])
			return false;

	u8 after = text[other + length];

	return after <= ' ' || after == '=' || after == '/' || after == '>';
}

INLINE void
report_name(GLOBAL const u8 *text, u32 begin, u32 length, u32 hash, GLOBAL u32 *found, u32 mask)
{
	for (u32 i = 0; i < MAX_PROBES; i++)
	{
		GLOBAL u32 *slot = &found[FOUND_WORDS + ((NAME_SLOT(hash) + i) & mask)];
		u32 other = ATOMIC_CAS(slot, NONE, begin);

		if (other == NONE)
			return;
		if (has_same_name(text, other, begin, length))
		{
			if (begin < other)
				ATOMIC_MIN(slot, begin);
			return;
		}
	}
	ATOMIC_MIN(&found[FOUND_OVERFLOW], 0);
}

/* Names that the backend has met before cost no atomic, for which all work-items would queue. */
ITEM_KERNEL void
xml_find_unknown(u32 number, TREE_PARAMETERS, GLOBAL const u32 *rows, GLOBAL const u32 *row_counts,
				 XmlSelection selection, GLOBAL const u32 *known, GLOBAL u32 *found, u32 mask)
{
	Tree t = TREE_FROM_PARAMETERS;
	u32 row = rows[selection.first_row + number];
	bool has_reported = false;
	RowClaims claims;

	if (!is_element(&t, row))
		return;
	claims_begin(&claims, program, layout, selection.table, row_counts, row);
	for (u32 item = next_member(&t, row, row); item != NONE && !IS_STOPPED(stop);
		 item = next_member(&t, row, item))
	{
		u32 begin = item_begin(&t, item);
		u32 end = name_of(&t, item).end;
		u32 hash = selection.table;

		if (is_taken(&t, &claims, item))
			continue;
		for (u32 at = begin; at < end; at++)
			hash = HASH_BYTE(hash, text[at]);
		if (is_known(known, hash))
			continue;
		report_name(text, begin, end - begin, hash, found, mask);
		has_reported = true;
	}
	if (has_reported)
		ATOMIC_MIN(&found[FOUND_ROW], number);
}

/* Fills the column that the option unknown_into names: it measures, and then it writes. */
ITEM_KERNEL void
xml_keep_unknown(u32 number, TREE_PARAMETERS, OUTPUT_PARAMETERS, GLOBAL const u32 *row_counts)
{
	Tree t = TREE_FROM_PARAMETERS;
	Output o = OUTPUT_FROM_PARAMETERS;
	u32 row = rows[selection.first_row + number];
	Emitter e = emit_measuring();
	RowClaims claims;

	claims_begin(&claims, program, layout, selection.table, row_counts, row);

	u32 cell = number * claims.table->column_count + claims.table->unknown_into;

	put_cell(&o, cell, 0, CELL_NULL);
	for (u32 out = NONE; is_element(&t, row) && !has_given_up(&t);)
	{
		emit_object(&e, &t, row, &claims, 0);
		if (out != NONE || e.length == 0 ||
			(out = claim(&o, USAGE_SCRATCH, e.length, o.scratch_size)) == NONE)
			return;
		put_cell(&o, cell, out, e.length | CELL_IN_SCRATCH);
		e = emit_writing(scratch + out, e.length);
	}
}
