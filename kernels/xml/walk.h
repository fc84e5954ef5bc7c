/* The matches of paths: climbing to anchors, and descending from them. */
#ifndef KERNELS_XML_WALK_H
#define KERNELS_XML_WALK_H

#include "kernels/xml/tree.h"

/* Takes steps that each give one item at most. */
OUTLINE u32
climb(const Tree *t, u32 first, u32 end, u32 item)
{
	for (u32 i = first; i < end && item != NONE; i++)
	{
		GLOBAL const XmlStep *step = &t->steps[i];
		u32 at = step->axis == AXIS_SELF ? item : parent_of(t, item);
		u32 seen = 0;
		u32 levels = 1;

		if (step->axis == AXIS_DOCUMENT)
		{
			for (; at != NONE && may_climb(t, levels++); at = parent_of(t, at))
				item = at;
			item = at == NONE ? item : NONE;
			continue;
		}
		for (item = NONE; at != NONE && may_climb(t, levels++);
			 at = step->axis == AXIS_ANCESTOR ? parent_of(t, at) : NONE)
			if (passes(t, step, at) && (step->pick == PICK_LAST || ++seen >= step->pick))
			{
				item = at;
				if (step->pick != PICK_LAST)
					break;
			}
	}
	return item;
}

/* Goes through a branch's anchors, innermost first. One may come more than once. */
typedef struct Anchors
{
	u32 at; /* the context, and then the ancestor that gave the last anchor */
	bool started;
	u32 levels; /* climbed at the fork */
} Anchors;

OUTLINE u32
next_anchor(const Tree *t, GLOBAL const XmlBranch *branch, Anchors *anchors)
{
	u32 fork = branch->up + branch->fork;
	u32 end = branch->up + branch->up_count;

	while (anchors->at != NONE)
	{
		bool started = anchors->started;

		anchors->started = true;
		if (started)
		{
			anchors->at = may_climb(t, ++anchors->levels) ? parent_of(t, anchors->at) : NONE;
			if (anchors->at == NONE || !passes(t, &t->steps[fork], anchors->at))
				continue;
		}

		u32 item = climb(t, started ? fork + 1 : branch->up, started ? end : fork, anchors->at);

		if (!started)
			anchors->at = fork == end ? NONE : item;
		if (item != NONE && (started || fork == end))
			return item;
	}
	return NONE;
}

/*
 * Goes through the items from which a branch's downward steps reach a given one, innermost first.
 * It runs the steps backwards, as an automaton: state i means that `at` can be the context of
 * step i.
 */
typedef struct Origins
{
	u32 at;
	u32 states;
	u32 levels; /* climbed so far */
} Origins;

INLINE Origins
origins_of(GLOBAL const XmlBranch *branch, u32 item)
{
	Origins origins = {item, 1u << branch->down_count, 0};

	return origins;
}

FUNCTION u32
next_origin(const Tree *t, GLOBAL const XmlBranch *branch, Origins *origins)
{
	GLOBAL const XmlStep *steps = &t->steps[branch->down];

	while (origins->states != 0 && !is_document(t, origins->at) && may_climb(t, ++origins->levels))
	{
		u32 states = 0;

		for (u32 rest = origins->states; rest != 0; rest &= rest - 1)
		{
			u32 i = CTZ64((u64) rest);

			if (i < branch->down_count && steps[i].axis == AXIS_DESCENDANT)
				states |= 1u << i;
			if (i > 0 && passes(t, &steps[i - 1], origins->at))
				states |= 1u << (i - 1);
		}
		origins->at = parent_of(t, origins->at);
		origins->states = states;
		if (states & 1)
			return origins->at;
	}
	return NONE;
}

/* Whether all the items around an origin are origins too, which saves a climb to the root. */
INLINE bool
begins_at_any_depth(const Tree *t, GLOBAL const XmlBranch *branch)
{
	return branch->down_count > 0 && t->steps[branch->down].axis == AXIS_DESCENDANT;
}

/* Whether the downward steps reach an item within `anchor` from it; or from anywhere, if NONE. */
OUTLINE bool
reaches(const Tree *t, GLOBAL const XmlBranch *branch, u32 anchor, u32 item)
{
	Origins origins = origins_of(branch, item);
	u32 origin;

	while ((origin = next_origin(t, branch, &origins)) != NONE)
	{
		if (origin == anchor || anchor == NONE)
			return true;
		if (begins_at_any_depth(t, branch))
			return depth_of(t, origin) > depth_of(t, anchor);
	}
	return false;
}

INLINE bool
ends_in_attribute(const Tree *t, GLOBAL const XmlBranch *branch)
{
	return branch->down_count > 0 &&
		   t->steps[branch->down + branch->down_count - 1].target == TARGET_ATTRIBUTE;
}

/* The items of a node that a branch may end at: its attributes, or itself. */
typedef struct Candidates
{
	u32 first;
	u32 end;
} Candidates;

INLINE Candidates
candidates_at(const Tree *t, GLOBAL const XmlBranch *branch, u32 node)
{
	Candidates itself = {node, node + 1};
	Candidates attributes = {first_attribute(t, node), attributes_end(t, node)};

	return ends_in_attribute(t, branch) ? attributes : itself;
}

/* The first item of a node that is a match from `anchor`, and comes after `order`. */
FUNCTION u32
match_at(const Tree *t, GLOBAL const XmlBranch *branch, u32 anchor, u32 node, u32 order)
{
	Candidates candidates = candidates_at(t, branch, node);

	for (u32 item = candidates.first; item < candidates.end; item++)
		if (item_order(t, item) > order && reaches(t, branch, anchor, item))
			return item;
	return NONE;
}

/* The first match from an anchor in the nodes from `node` to before `end`, after `order`. */
OUTLINE u32
search_nodes(const Tree *t, GLOBAL const XmlBranch *branch, u32 anchor, u32 node, u32 end,
			 u32 order)
{
	/* With fixed steps, the depth of the nodes that can hold a match. */
	u32 depth = branch->fixed ? depth_of(t, anchor) + branch->down_count : 0;
	u32 top = anchor == NONE ? NONE : depth_of(t, anchor);

	depth -= branch->fixed && ends_in_attribute(t, branch);
	while (node < end && !IS_STOPPED(t->stop))
	{
		GLOBAL const XmlNode *n = &t->nodes[node];
		bool enters = true;

		if (n->depth >= depth)
		{
			u32 match = match_at(t, branch, anchor, node, order);

			if (match != NONE)
				return match;
			enters = !branch->fixed;
			if (enters && n->depth > top && n->end > node + 1 && !may_climb(t, n->depth - top))
				return NONE;
		}
		else if (node != anchor)
		{
			/* Only a cheap look: reaches() tests every step in full. */
			GLOBAL const XmlStep *step = &t->steps[branch->down + n->depth - top - 1];

			enters = step->local_name.length == 0 || step->key == n->key;
		}
		node = enters ? node + 1 : n->end;
	}
	return NONE;
}

/*
 * The first match from one anchor that comes after `previous`, which may be NONE. The search
 * `resumes` there only if that is a match from the same anchor.
 */
FUNCTION u32
anchor_match(const Tree *t, GLOBAL const XmlBranch *branch, u32 anchor, u32 previous, bool resumes)
{
	u32 order = previous == NONE ? 0 : item_order(t, previous);

	if (branch->down_count == 0)
		return item_order(t, anchor) > order ? anchor : NONE;
	if (is_attribute(t, anchor))
		return NONE;

	u32 node = node_of(t, anchor);
	u32 end = t->nodes[node].end;

	if (branch->summary != NONE)
	{
		if (*plane_word(t, branch->summary + SUMMARY_COUNT, anchor) == 0)
			return NONE;
		node = *plane_word(t, branch->summary + SUMMARY_FIRST, anchor);
		end = *plane_word(t, branch->summary + SUMMARY_LAST, anchor) + 1;
	}

	if (resumes && previous != NONE && node_of(t, previous) > node)
		node = node_of(t, previous);
	while (node < end)
	{
		u32 match =
			search_nodes(t, branch, anchor, node, branch->summary != NONE ? node + 1 : end, order);

		if (match != NONE || branch->summary == NONE || node + 1 == end)
			return match;
		node = *plane_word(t, branch->summary + SUMMARY_NEXT, node);
	}
	return NONE;
}

/* The match that follows `previous`, which may be NONE. */
OUTLINE u32
branch_match(const Tree *t, GLOBAL const XmlBranch *branch, u32 context, u32 previous)
{
	Anchors anchors = {context, false, 0};
	u32 best = NONE;
	u32 anchor = NONE;

	/* Document order takes a look at every anchor for each match. Any order can go on from one. */
	if (branch->unordered && previous != NONE)
	{
		anchor = previous;
		for (u32 i = 0; i < branch->down_count; i++)
			anchor = parent_of(t, anchor);
		anchors.at = anchor;
		anchors.started = true;
		anchors.levels = depth_of(t, context) - depth_of(t, anchor);
	}
	for (; anchor != NONE || (anchor = next_anchor(t, branch, &anchors)) != NONE; anchor = NONE)
	{
		u32 match = anchor_match(t, branch, anchor, previous,
								 branch->fork == branch->up_count || branch->unordered);

		if (branch->unordered && match != NONE)
			return match;
		if (branch->unordered)
			previous = NONE;
		else if (match != NONE && (best == NONE || item_order(t, match) < item_order(t, best)))
			best = match;
	}
	return best;
}

/* Goes through the matches of a path in document order, each once. */
typedef struct Matches
{
	XmlPath path;
	u32 context;
	u32 last; /* NONE at first */
	u32 ahead[XML_MAX_BRANCHES];
} Matches;

INLINE void
matches_begin(Matches *m, XmlPath path, u32 context)
{
	m->path = path;
	m->context = context;
	m->last = NONE;
}

/* NONE after the last, and then it must not be called again. */
OUTLINE u32
next_match(const Tree *t, Matches *m)
{
	u32 seen = 0;

	if (m->path.pick != 0 && m->last != NONE)
		return NONE;
	do
	{
		u32 best = NONE;

		for (u32 i = 0; i < m->path.count && !IS_STOPPED(t->stop); i++)
		{
			if (m->last == NONE || m->ahead[i] == m->last)
				m->ahead[i] = branch_match(t, &t->branches[m->path.first + i], m->context, m->last);
			if (m->ahead[i] != NONE &&
				(best == NONE || item_order(t, m->ahead[i]) < item_order(t, best)))
				best = m->ahead[i];
		}
		if (best == NONE && m->path.pick == PICK_LAST)
			break;
		m->last = best;
	} while (m->last != NONE && ++seen < m->path.pick);
	return m->last;
}

/* Whether the match that a path has picked is the right one only if the path has no others. */
INLINE bool
pick_may_change(XmlPath path)
{
	return path.pick == PICK_LAST || (path.pick != 0 && path.count > 1);
}

/* The first anchor of a path that has one branch, one anchor and a summary; otherwise NONE. */
INLINE u32
summarized_anchor(const Tree *t, XmlPath path, u32 context)
{
	GLOBAL const XmlBranch *branch = &t->branches[path.first];

	if (path.count != 1 || path.pick != 0 || branch->summary == NONE ||
		branch->fork != branch->up_count)
		return NONE;

	u32 anchor = climb(t, branch->up, branch->up + branch->up_count, context);

	return anchor == NONE || is_attribute(t, anchor) ? NONE : anchor;
}

#endif
