/* Which of a row's members, its attributes and child elements, some column takes. */
#ifndef KERNELS_XML_CLAIMS_H
#define KERNELS_XML_CLAIMS_H

#include "kernels/xml/by_name.h"
#include "kernels/xml/wrapper.h"

typedef struct RowClaims
{
	GLOBAL const XmlRowSet *table;
	GLOBAL const XmlClaim *claims;
	GLOBAL const u32 *row_counts; /* see xml_list_rows */
	u32 row;
	bool has_fits;
	u32 fits[XML_MAX_COLUMNS / 16]; /* two bits for each column: the best fit in the row */
} RowClaims;

INLINE u32
key_of(const Tree *t, u32 member)
{
	return is_node(t, member) ? t->nodes[member].key : attribute_of(t, member)->key;
}

INLINE u32
best_fit(const RowClaims *r, u32 column)
{
	return (r->fits[column / 16] >> (column % 16 * 2) & 3) * FIT_LOCAL;
}

INLINE void
find_best_fits(const Tree *t, RowClaims *r)
{
	for (u32 i = 0; i * 16 < r->table->column_count; i++)
		r->fits[i] = 0;
	for (u32 item = next_member(t, r->row, r->row); item != NONE && !IS_STOPPED(t->stop);
		 item = next_member(t, r->row, item))
		for (u32 i = r->table->claims[key_of(t, item)]; i != NONE; i = r->claims[i].next)
		{
			XmlClaim claim = r->claims[i];

			if (claim.kind != CLAIM_BY_NAME)
				continue;

			u32 fit = name_fit(t, t->steps[claim.step].local_name, item);
			u32 best = best_fit(r, claim.column);

			if (fit > best)
				r->fits[claim.column / 16] += (fit - best) / FIT_LOCAL << (claim.column % 16 * 2);
		}
	r->has_fits = true;
}

INLINE bool
has_plain_attribute(const Tree *t, u32 element)
{
	for (u32 item = first_attribute(t, element); item < attributes_end(t, element); item++)
		if (!(attribute_of(t, item)->flags & NODE_DECLARES))
			return true;
	return false;
}

/* Whether a member passes a step; or, if `within`, whether anything in it does. */
INLINE bool
has_passing(const Tree *t, GLOBAL const XmlStep *step, u32 member, bool within)
{
	u32 first = member;
	u32 end = member + 1;

	if (within && is_node(t, member))
		end = t->nodes[member].end;
	for (; first < end && !IS_STOPPED(t->stop); first++)
	{
		bool in_tag = within && is_node(t, first) && step->target == TARGET_ATTRIBUTE;

		for (u32 item = in_tag ? first_attribute(t, first) : first;
			 item < (in_tag ? attributes_end(t, first) : first + 1); item++)
			if (passes_test(t, step, item))
				return true;
	}
	return false;
}

INLINE bool
claim_holds(const Tree *t, RowClaims *r, XmlClaim claim, u32 member)
{
	GLOBAL const XmlStep *step = &t->steps[claim.step];

	if (claim.kind != CLAIM_BY_NAME)
		return has_passing(t, step, member, claim.kind == CLAIM_WITHIN) &&
			   (claim.kind != CLAIM_EMPTY ||
				(!has_plain_attribute(t, member) && first_child(t, member) == NONE &&
				 !has_own_text(t, member)));

	u32 fit = name_fit(t, step->local_name, member);

	if (fit == 0 || fit == FIT_EXACT)
		return fit != 0;
	if (!r->has_fits)
		find_best_fits(t, r);
	return fit == best_fit(r, claim.column);
}

/* An element that is or holds a row is that row's business. */
OUTLINE bool
is_taken(const Tree *t, RowClaims *r, u32 member)
{
	for (u32 list = 0; list < 2; list++)
		for (u32 i = r->table->claims[list == 0 ? key_of(t, member) : CLAIMS_ON_ANY]; i != NONE;
			 i = r->claims[i].next)
			if (claim_holds(t, r, r->claims[i], member))
				return true;
	for (u32 i = 0; i < t->table_count && is_node(t, member); i++)
	{
		GLOBAL const u32 *before = r->row_counts + (size_t) i * t->node_count;

		if (before[t->nodes[member].end] > before[member])
			return true;
	}
	return false;
}

#endif
