/* The tasks that find where nodes stand among their siblings, or among all. */
#include "kernels/xml/tree.h"

/*
 * A rank is the number of passing nodes between a node and its parent, less those that are
 * children of elements that have ended. So `sums`, zeroed, has two halves: a 1 for each passing
 * node, and at each element's last descendant the number of its passing children.
 */
ITEM_KERNEL void
xml_flag_nodes(u32 node, TREE_PARAMETERS, XmlTask task, GLOBAL u32 *sums)
{
	Tree t = TREE_FROM_PARAMETERS;

	if (in_prefix(&t, node) || IS_STOPPED(stop) || !passes(&t, &t.steps[task.step], node))
		return;
	sums[node] = 1;
	if (task.kind == TASK_RANK && nodes[node].parent != NONE)
		ATOMIC_ADD(&sums[t.node_count + nodes[nodes[node].parent].end - 1], 1);
}

/* An item saves its rank, and an open element also that of its last child. */
ITEM_KERNEL void
xml_rank(u32 node, TREE_PARAMETERS, XmlTask task, GLOBAL const u32 *sums)
{
	Tree t = TREE_FROM_PARAMETERS;
	GLOBAL const XmlStep *step = &t.steps[task.step];
	GLOBAL const u32 *ended = sums + t.node_count;
	u32 parent = nodes[node].parent;
	u32 rank = 0;

	if (step->target == TARGET_ATTRIBUTE)
	{
		for (u32 item = first_attribute(&t, node); item < attributes_end(&t, node); item++)
			*plane_word(&t, task.plane, item) = rank += passes(&t, step, item);
		return;
	}
	if (nodes[node].depth < step->depth_low || nodes[node].depth > step->depth_high)
		return;
	if (in_prefix(&t, node))
		rank = saved_word(&t, node, task.saved);
	else if (parent == NONE)
		rank = 1;
	else
	{
		rank = (sums[node + 1] - sums[parent + 1]) - (ended[node] - ended[parent + 1]);
		if (in_prefix(&t, parent))
			rank = add_saturating(rank, saved_word(&t, parent, task.saved + 1));
		if (rank == NONE)
			ATOMIC_MIN(&status->too_many, nodes[node].begin);
	}
	*plane_word(&t, task.plane, node) = rank;
}

/* One item more than there are nodes, for a cut at the very end. */
ITEM_KERNEL void
xml_copy_ordinals(u32 node, GLOBAL u32 *planes, XmlLayout layout, XmlTask task,
				  GLOBAL const u32 *sums)
{
	planes[(size_t) task.plane * layout.stride + node] = sums[node];
}

/* Enters an element in a hash table of siblings by name, and returns the one it replaces. */
INLINE u32
replace_namesake(const Tree *t, GLOBAL u32 *table, u32 mask, u32 node)
{
	Name name = name_of(t, node);
	u32 hash = t->nodes[node].parent * 0x9E3779B1u;

	for (u32 at = name.begin; at < name.end; at++)
		hash = HASH_BYTE(hash, t->text[at]);
	for (hash = NAME_SLOT(hash); !IS_STOPPED(t->stop); hash++)
	{
		u32 other = ATOMIC_CAS(&table[hash & mask], NONE, node);

		if (other == NONE)
			return NONE;
		if (t->nodes[other].parent == t->nodes[node].parent && same_name(t, other, node))
			return ATOMIC_MAX(&table[hash & mask], node);
	}
	return NONE;
}

/*
 * Each parent numbers its children. The task's second plane links each to the next of its name.
 * `table` is all NONE, and has more than twice as many words as there are nodes.
 */
ITEM_KERNEL void
xml_position(u32 parent, TREE_PARAMETERS, XmlTask task, GLOBAL u32 *table, u32 mask)
{
	Tree t = TREE_FROM_PARAMETERS;
	GLOBAL const XmlStep *step = &t.steps[task.step];
	u32 depth = nodes[parent].depth + 1u;

	if (nodes[parent].parent == NONE)
		*plane_word(&t, task.plane, parent) = 1;
	if (depth < step->depth_low || depth > step->depth_high)
		return;
	for (u32 node = parent + 1; node < nodes[parent].end && !IS_STOPPED(stop);
		 node = nodes[node].end)
	{
		if (!is_element(&t, node))
			continue;

		u32 before = replace_namesake(&t, table, mask, node);
		u32 position = before == NONE ? 1 : *plane_word(&t, task.plane, before) + 1;

		if (position == NONE)
			ATOMIC_MIN(&status->too_many, nodes[node].begin);
		*plane_word(&t, task.plane, node) =
			in_prefix(&t, node) ? saved_word(&t, node, task.saved) : position;
		*plane_word(&t, task.plane + 1, node) = NONE;
		if (before != NONE)
			*plane_word(&t, task.plane + 1, before) = node;
	}
}

/* The same walk for a TASK_NAMESAKES. Only closed elements become JSON, so nothing is carried. */
ITEM_KERNEL void
xml_link_namesakes(u32 parent, TREE_PARAMETERS, XmlTask task, GLOBAL u32 *table, u32 mask)
{
	Tree t = TREE_FROM_PARAMETERS;

	if (nodes[parent].close == NONE || nodes[parent].depth < t.steps[task.step].depth_low)
		return;
	for (u32 node = parent + 1; node < nodes[parent].end && !IS_STOPPED(stop);
		 node = nodes[node].end)
	{
		if (!is_element(&t, node))
			continue;

		u32 before = replace_namesake(&t, table, mask, node);

		*plane_word(&t, task.plane, node) =
			before == NONE ? node : *plane_word(&t, task.plane, before);
		*plane_word(&t, task.plane + 1, node) = NONE;
		if (before != NONE)
			*plane_word(&t, task.plane + 1, before) = node;
	}
}
