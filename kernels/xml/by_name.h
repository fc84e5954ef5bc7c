/* Matches the attributes and children of a row with the name of a column. */
#ifndef KERNELS_XML_BY_NAME_H
#define KERNELS_XML_BY_NAME_H

#include "kernels/tuple/cell_types.h"
#include "kernels/xml/tree.h"

/* How well a name fits. The low two bits are left for what a second match of that fit is like. */
#define FIT_LOCAL 4u
#define FIT_FOLDED 8u
#define FIT_EXACT 12u
#define FIT_REPEATED 1u
#define FIT_AMBIGUOUS 2u

FUNCTION bool
same_folded(GLOBAL const u8 *a, u32 a_length, GLOBAL const u8 *b, u32 b_length)
{
	for (u32 i = 0, j = 0;; i++, j++)
	{
		while (i < a_length && NAME_IGNORES(a[i]))
			i++;
		while (j < b_length && NAME_IGNORES(b[j]))
			j++;
		if (i == a_length || j == b_length)
			return i == a_length && j == b_length;
		if (NAME_FOLD(a[i]) != NAME_FOLD(b[j]))
			return false;
	}
}

INLINE u32
name_fit(const Tree *t, XmlString column, u32 item)
{
	Name name = name_of(t, item);

	if (spells(t, name.begin, name.end, column))
		return FIT_EXACT;
	if (!same_folded(t->text + name.local_begin, name.end - name.local_begin, t->strings + column.at,
					 column.length))
		return 0;
	return name.local_begin == name.begin ? FIT_FOLDED : FIT_LOCAL;
}

/*
 * While a row is searched, a column's cell holds the best item and its fit. From the second match
 * on it holds that one, or the first whose name differs.
 */
INLINE Cell
weigh_match(const Tree *t, Cell best, u32 item, u32 fit)
{
	Cell better = {item, fit};

	if (LIKELY(fit > best.size))
		return better;
	if (fit == 0 || fit < (best.size & FIT_EXACT) || (best.size & FIT_AMBIGUOUS))
		return best;
	if (is_node(t, item) != is_node(t, best.offset) || !same_name(t, item, best.offset))
		better.size |= FIT_AMBIGUOUS;
	else if (best.size & FIT_REPEATED)
		return best;
	better.size |= FIT_REPEATED;
	return better;
}

/* The row's attribute or child element after `item`, which is the row itself at first; or NONE. */
INLINE u32
next_member(const Tree *t, u32 row, u32 item)
{
	if (UNLIKELY(!is_node(t, row)))
		return item == row && is_document(t, row) ? node_of(t, row) : NONE;
	if (item == row || !is_node(t, item))
	{
		for (item = item == row ? first_attribute(t, row) : item + 1; item < attributes_end(t, row);
			 item++)
			if (LIKELY(!(attribute_of(t, item)->flags & NODE_DECLARES)))
				return item;
		item = row + 1;
	}
	else
		item = t->nodes[item].end;
	for (; item < t->nodes[row].end; item++)
		if (LIKELY(t->nodes[item].flags & NODE_ELEMENT))
			return item;
	return NONE;
}

#endif
