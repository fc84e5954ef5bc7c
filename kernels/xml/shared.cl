/* TASK_SUMMARIZE and TASK_PIN: the matches of a shared branch, found once for all its contexts. */
#include "kernels/xml/doubt.h"

INLINE bool
may_anchor(GLOBAL const XmlBranch *branch, u32 depth)
{
	return depth >= branch->anchor_low && depth <= branch->anchor_high;
}

/* An open element whose text may be needed keeps the cut before it, for as long as it can. */
INLINE void
pin(const Tree *t, u32 item)
{
	if (is_open(t, item) && !in_prefix(t, item) && !is_settled(t, item))
		hold_back(t, &t->status->pin, item);
}

ITEM_KERNEL void
xml_prepare_anchors(u32 node, TREE_PARAMETERS, XmlTask task)
{
	Tree t = TREE_FROM_PARAMETERS;
	GLOBAL const XmlBranch *branch = &t.branches[task.branch];

	for (u32 item = node;; item += t.node_count)
	{
		if (may_anchor(branch, depth_of(&t, item)) && task.kind == TASK_PIN)
		{
			if (is_open(&t, item) && passes(&t, &t.steps[task.step], item))
				pin(&t, item);
		}
		else if (may_anchor(branch, depth_of(&t, item)))
		{
			*plane_word(&t, branch->summary + SUMMARY_COUNT, item) = 0;
			*plane_word(&t, branch->summary + SUMMARY_FIRST, item) = NONE;
			*plane_word(&t, branch->summary + SUMMARY_LAST, item) = 0;
			*plane_word(&t, branch->summary + SUMMARY_ASKED, item) = NONE;
		}
		if (item != node || nodes[node].parent != NONE || !is_element(&t, node))
			break;
	}
}

/*
 * Matches from the hold on are left out, because their marks may be wrong. So a match that is
 * counted is certain, and none can turn up before it.
 */
ITEM_KERNEL void
xml_summarize(u32 node, TREE_PARAMETERS, XmlTask task)
{
	if (!may_match(&SECTION(XmlStep, steps)[task.step], &nodes[node]) ||
		nodes[node].begin >= status->hold)
		return;

	Tree t = TREE_FROM_PARAMETERS;
	GLOBAL const XmlBranch *branch = &t.branches[task.branch];
	Candidates candidates = candidates_at(&t, branch, node);

	for (u32 item = candidates.first; item < candidates.end && !has_given_up(&t); item++)
	{
		Origins origins = origins_of(branch, item);
		u32 anchor;

		while ((anchor = next_origin(&t, branch, &origins)) != NONE)
		{
			if (!may_anchor(branch, depth_of(&t, anchor)))
				continue;

			u32 frozen = in_prefix(&t, item) ? 0 : frozen_as(&t, branch, anchor);

			if (frozen)
				report_late(&t, branch->column, frozen - 1, item);
			if (branch->uses_value)
				pin(&t, item);
			ATOMIC_ADD(plane_word(&t, branch->summary + SUMMARY_COUNT, anchor), 1);
			ATOMIC_MIN(plane_word(&t, branch->summary + SUMMARY_FIRST, anchor), node);
			ATOMIC_MAX(plane_word(&t, branch->summary + SUMMARY_LAST, anchor), node);
		}
	}
}

/* Links each match to the next: of its one anchor if the steps are fixed, or else of any. */
ITEM_KERNEL void
xml_chain(u32 node, TREE_PARAMETERS, XmlTask task)
{
	if (!may_match(&SECTION(XmlStep, steps)[task.step], &nodes[node]))
		return;

	Tree t = TREE_FROM_PARAMETERS;
	GLOBAL const XmlBranch *branch = &t.branches[task.branch];
	u32 match = has_given_up(&t) ? NONE : match_at(&t, branch, NONE, node, 0);
	u32 anchor = NONE;
	u32 next = node + 1;
	u32 end = t.node_count;

	if (match == NONE)
		return;
	if (branch->fixed)
	{
		Origins origins = origins_of(branch, match);

		anchor = next_origin(&t, branch, &origins);
		if (anchor == NONE || !may_anchor(branch, depth_of(&t, anchor)))
			return;
		next = nodes[node].end;
		end = *plane_word(&t, branch->summary + SUMMARY_LAST, anchor) + 1;
	}
	match = search_nodes(&t, branch, anchor, next, end, 0);
	*plane_word(&t, branch->summary + SUMMARY_NEXT, node) =
		match == NONE ? NONE : node_of(&t, match);
}
