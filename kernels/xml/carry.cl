/*
 * Lists what the next window needs from before the cut: the open elements, the matches under them
 * that later rows can reach, and for each such item what the tasks have found out about it.
 */
#include "kernels/xml/doubt.h"

typedef struct Keeper
{
	GLOBAL const XmlTask *tasks;
	GLOBAL const u32 *chain;
	GLOBAL u32 *records;
	XmlOrdinals ordinals;
	u32 task_count;
	u32 capacity;
} Keeper;

INLINE bool
is_around_cut(const Tree *t, u32 item)
{
	return is_open(t, item) && item_begin(t, item) < t->status->cut;
}

/* The rank of the last child that an element around the cut has before it. */
INLINE u32
rank_so_far(const Tree *t, const Keeper *k, GLOBAL const XmlTask *task, u32 element)
{
	u32 depth = t->nodes[element].depth;
	u32 child = depth < t->status->chain_depth ? k->chain[depth] : t->status->cut_node - 1;

	while (child != element && t->nodes[child].parent != element)
		child = t->nodes[child].parent;
	if (child != element && !in_prefix(t, child))
		return *plane_word(t, task->plane, child);
	return in_prefix(t, element) ? saved_word(t, element, task->saved + 1) : 0;
}

INLINE u32
frozen_after(const Tree *t, GLOBAL const XmlBranch *branch, u32 item)
{
	u32 depth = depth_of(t, item);

	if (!is_around_cut(t, item) || depth < branch->anchor_low || depth > branch->anchor_high)
		return 0;

	u32 frozen = frozen_as(t, branch, item);
	u32 asked = *plane_word(t, branch->summary + SUMMARY_ASKED, item);

	return frozen != 0 ? frozen : asked / 2 < t->status->cut ? 1 + asked % 2 : 0;
}

/* Words for items that a task passed over are arbitrary, and never read. */
INLINE void
save_task(const Tree *t, const Keeper *k, GLOBAL const XmlTask *task, u32 item, GLOBAL u32 *words)
{
	if (task->kind == TASK_SUMMARIZE)
		words[0] = frozen_after(t, &t->branches[task->branch], item);
	else if (task->kind == TASK_ORDINAL)
	{
		u64 ordinal = ordinal_of(t, task, &k->ordinals, node_of(t, item));

		words[0] = (u32) ordinal;
		words[1] = (u32) (ordinal >> 32);
	}
	else if (task->kind < TASK_SUMMARIZE)
		words[0] = *plane_word(t, task->plane, item);
	if (task->kind == TASK_RANK)
		words[1] = is_node(t, item) && is_around_cut(t, item) ? rank_so_far(t, k, task, item) : 0;
}

/* Records a node, with its document and attributes where they have words of their own. */
FUNCTION void
keep_node(const Tree *t, const Keeper *k, u32 node, u32 flags)
{
	GLOBAL const XmlNode *n = &t->nodes[node];
	u32 width = sizeof(XmlKept) / sizeof(u32) + t->saved_width;
	u32 item = node;

	while (item != NONE)
	{
		u32 number = ATOMIC_ADD(&t->status->kept_count, 1);

		if (number < k->capacity)
		{
			GLOBAL XmlKept *kept = (GLOBAL XmlKept *) (k->records + (size_t) number * width);

			kept->order = item_order(t, item);
			kept->content = n->content;
			kept->close = n->close;
			kept->name_length = n->name_length;
			kept->flags = item != node ? 0 : n->flags | flags | (is_open(t, node) ? KEPT_OPEN : 0);
			for (u32 i = 0; i < k->task_count; i++)
				save_task(t, k, &k->tasks[i], item, (GLOBAL u32 *) (kept + 1) + k->tasks[i].saved);
		}
		item =
			item == node && n->parent == NONE ? t->node_count + node : next_item_of(t, node, item);
	}
}

/* Keeps a match, the elements between it and the chain, and if `whole` all that is in it. */
INLINE void
keep_match(const Tree *t, const Keeper *k, u32 item, bool whole)
{
	u32 match = node_of(t, item);
	u32 end = whole && t->saved_width > 0 ? t->nodes[match].end : match + 1;

	if (is_open(t, match))
		return;
	if (whole && is_partial(t, match))
		ATOMIC_MIN(&t->status->too_large, t->body);
	for (u32 node = match; node < end && !IS_STOPPED(t->stop); node++)
		if (t->nodes[node].flags != 0)
			keep_node(t, k, node, whole ? KEPT_WHOLE : 0);
	for (u32 up = t->nodes[match].parent, levels = 1;
		 up != NONE && !is_open(t, up) && may_climb(t, levels++); up = t->nodes[up].parent)
		keep_node(t, k, up, 0);
}

#define KEEPER_FROM_PARAMETERS                                                                     \
	{                                                                                              \
		SECTION(XmlTask, tasks), chain, records, ordinals, layout.task_count, capacity             \
	}

/* An item is a depth of the chain, from the document down, and a task or (last) the element. */
ITEM_KERNEL void
xml_keep(u32 item, TREE_PARAMETERS, GLOBAL const u32 *chain, GLOBAL u32 *records,
		 XmlOrdinals ordinals, u32 capacity)
{
	Tree t = TREE_FROM_PARAMETERS;
	Keeper k = KEEPER_FROM_PARAMETERS;
	u32 depth = item / (k.task_count + 1);
	GLOBAL const XmlTask *task = &k.tasks[item % (k.task_count + 1)];

	if (task == &k.tasks[k.task_count])
	{
		if (depth > 0)
			keep_node(&t, &k, chain[depth - 1], 0);
		return;
	}
	if (task->kind == TASK_ORDINAL && depth == 0)
		status->ordinals[task->ordinal] =
			planes[(size_t) task->plane * t.stride + status->cut_node];
	if (task->kind != TASK_SUMMARIZE || status->chain_depth == 0)
		return;

	GLOBAL const XmlBranch *branch = &t.branches[task->branch];
	u32 anchor = depth > 0 ? chain[depth - 1] : t.node_count + chain[0];
	u32 match = NONE;

	if (depth < branch->anchor_low || depth > branch->anchor_high)
		return;
	for (u32 i = 0; i < branch->keep && !has_given_up(&t); i++)
	{
		match = anchor_match(&t, branch, anchor, match, true);
		if (match == NONE || item_begin(&t, match) >= status->cut)
			break;
		keep_match(&t, &k, match, branch->uses_value && is_node(&t, match));
	}
}

/* For TASK_POSITION: of the children around the cut, the last of each name before it. */
ITEM_KERNEL void
xml_keep_namesakes(u32 node, TREE_PARAMETERS, GLOBAL const u32 *chain, GLOBAL u32 *records,
				   XmlOrdinals ordinals, u32 capacity, XmlTask task)
{
	Tree t = TREE_FROM_PARAMETERS;
	Keeper k = KEEPER_FROM_PARAMETERS;
	GLOBAL const XmlStep *step = &t.steps[task.step];

	if (node < status->cut_node && is_element(&t, node) && nodes[node].parent != NONE &&
		is_open(&t, nodes[node].parent) && nodes[node].depth >= step->depth_low &&
		nodes[node].depth <= step->depth_high &&
		*plane_word(&t, task.plane + 1, node) >= status->cut_node)
		keep_node(&t, &k, node, 0);
}
