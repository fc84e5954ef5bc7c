/* TASK_MARK: evaluates a step's predicates for every item that passes its test. */
#include "kernels/xml/expression.h"

INLINE void
mark_item(const Tree *t, const XmlTask *task, u32 item)
{
	u32 mark = 0;

	if (in_prefix(t, item))
		mark = saved_word(t, item, task->saved);
	else if (passes(t, &t->steps[task->step], item) && !(task->within_rows && is_open(t, item)))
	{
		Results results = evaluate(t, task->code, item);

		mark = (results.values >> (task->code.count - 1)) & 1;
		if ((results.doubts >> (task->code.count - 1)) & 1)
			hold_back(t, &t->status->hold, item);
	}
	*plane_word(t, task->plane, item) = mark;
}

ITEM_KERNEL void
xml_mark(u32 node, TREE_PARAMETERS, XmlTask task)
{
	GLOBAL const XmlStep *step = &SECTION(XmlStep, steps)[task.step];

	if (step->target == TARGET_ELEMENT &&
		(nodes[node].depth < step->depth_low || nodes[node].depth > step->depth_high ||
		 (step->local_name.length > 0 && nodes[node].key != step->key)))
		return;

	Tree t = TREE_FROM_PARAMETERS;

	for (u32 item = node; item != NONE && !has_given_up(&t); item = next_item_of(&t, node, item))
		mark_item(&t, &task, item);
}
