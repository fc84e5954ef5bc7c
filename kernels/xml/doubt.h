/*
 * What cannot be known yet, because an element is still open at the end of the view.
 *
 * Whoever depends on such an element holds the cut back, and is looked at again in the next window.
 * There are two ways on without waiting. A column that has its one value trusts that no second
 * follows; and when the window cannot grow, the open elements are settled, and count as complete.
 * Either freezes the anchor: any later match under it is an error.
 */
#ifndef KERNELS_XML_DOUBT_H
#define KERNELS_XML_DOUBT_H

#include "kernels/xml/walk.h"

/* The cut never falls within a closed element, so that it only ever has open ones around it. */
FUNCTION void
hold_back(const Tree *t, GLOBAL u32 *limit, u32 item)
{
	u32 node = node_of(t, item);
	u32 levels = 1;

	while (t->nodes[node].parent != NONE && t->nodes[t->nodes[node].parent].close != NONE &&
		   may_climb(t, levels++))
		node = t->nodes[node].parent;
	ATOMIC_MIN(limit, MAX(t->nodes[node].begin, t->body));
}

INLINE bool
is_open(const Tree *t, u32 item)
{
	return item_close(t, item) == NONE;
}

INLINE bool
is_settled(const Tree *t, u32 item)
{
	return t->settled && item_begin(t, item) <= t->body;
}

/* Whether an earlier cut fell within the item, so that part of its text is gone. */
INLINE bool
is_partial(const Tree *t, u32 item)
{
	return in_prefix(t, item) && !is_attribute(t, item) &&
		   t->nodes[node_of(t, item)].close >=
			   t->body + ((t->nodes[node_of(t, item)].flags & (NODE_EMPTY_TAG | NODE_TEXT)) != 0);
}

/* 0, or 1 + the tally in which a later match is to be reported. */
INLINE u32
frozen_as(const Tree *t, GLOBAL const XmlBranch *branch, u32 anchor)
{
	return in_prefix(t, anchor) ? saved_word(t, anchor, branch->saved) : 0;
}

INLINE void
report_late(const Tree *t, u32 column, u32 tally, u32 item)
{
	ATOMIC_MIN(&tally_of(t->status, t->table_count + column)[tally], item_begin(t, item));
	ATOMIC_MIN(&t->status->late, item_begin(t, item));
}

/*
 * Says that a result needs a path to have no more matches than it has, and returns whether that is
 * in doubt. An anchor that is relied on notes twice the offset of the first context to do so, plus
 * the tally.
 */
OUTLINE bool
rely_on(const Tree *t, XmlPath path, u32 context, bool trusting)
{
	bool doubt = false;

	for (u32 i = 0; i < path.count; i++)
	{
		GLOBAL const XmlBranch *branch = &t->branches[path.first + i];
		Anchors anchors = {branch->summary != NONE ? context : NONE, false, 0};
		u32 anchor;

		while ((anchor = next_anchor(t, branch, &anchors)) != NONE)
		{
			if (!is_open(t, anchor) || (branch->shallow && is_document(t, anchor)) ||
				frozen_as(t, branch, anchor))
				continue;
			if (trusting || is_settled(t, anchor))
				ATOMIC_MIN(plane_word(t, branch->summary + SUMMARY_ASKED, anchor),
						   2 * item_begin(t, context) +
							   (trusting ? TALLY_SECOND_MATCH : TALLY_TOO_LATE));
			else
				doubt = true;
		}
	}
	return doubt;
}

/* Says that a result needs an item's value, and returns whether that is in doubt. */
FUNCTION bool
rely_on_value(const Tree *t, u32 item, u32 context)
{
	if (is_partial(t, item) || (is_open(t, item) && is_settled(t, item)))
	{
		ATOMIC_MIN(&t->status->too_large, item_begin(t, context));
		return false;
	}
	return is_open(t, item);
}

#endif
