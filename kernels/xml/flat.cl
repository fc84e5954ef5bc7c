/*
 * The flat text of a window: all its content decoded once, so that each element's value is a slice.
 *
 * Values overlap where elements nest deeply, and where many rows read one large element. Decoding
 * each from its source would step over the same tags again and again. Other windows do without.
 *
 * `flat` has a begin and an end for each node, and then the bytes. A block of 64 bytes of the
 * window stands for the markup that begins in it, each with the text that follows.
 */
#include "kernels/xml/values.h"

/* A shared element with more nodes than this is worth the flat text. */
#define MANY_DESCENDANTS 64

ITEM_KERNEL void
xml_find_overlap(u32 node, GLOBAL const XmlNode *nodes, GLOBAL const u8 *program,
				 GLOBAL XmlStatus *status, XmlLayout layout)
{
	if (nodes[node].end - node <= MANY_DESCENDANTS || nodes[node].close == NONE)
		return;
	for (u32 i = 0; i < layout.task_count; i++)
	{
		GLOBAL const XmlTask *task = &SECTION(XmlTask, tasks)[i];

		if ((task->kind == TASK_SUMMARIZE || task->kind == TASK_PIN) &&
			SECTION(XmlBranch, branches)[task->branch].uses_value &&
			may_match(&SECTION(XmlStep, steps)[task->step], &nodes[node]))
		{
			ATOMIC_OR(&status->has_overlap, 1);
			return;
		}
	}
}

/* Emits what stands for the markup of a block that begins before `end`. */
INLINE void
emit_block(Emitter *e, GLOBAL const u8 *text, GLOBAL const XmlBits *bits, u32 first, u32 end,
		   u32 limit)
{
	u32 begin = next_open(bits, first, end);

	if (begin == end)
		return;
	end = next_open(bits, end, limit);
	decode(e, text, bits, begin, end, end, READ_CONTENT, 0);
}

/* Runs twice: to put each block's length in `sizes`, and after a scan of those to write it. */
ITEM_KERNEL void
xml_flatten(u32 block, GLOBAL const u8 *text, GLOBAL const XmlBits *bits, GLOBAL u32 *sizes,
			GLOBAL u32 *flat, XmlView view, u32 writing)
{
	GLOBAL u8 *bytes = (GLOBAL u8 *) (flat + 2 * (size_t) view.node_count);
	u32 first = view.base + 64 * block;
	Emitter e = emit_measuring();

	if (writing && sizes[block + 1] <= view.stop - view.base)
		e = emit_writing(bytes + sizes[block], sizes[block + 1] - sizes[block]);
	emit_block(&e, text, bits, first, MIN(first + 64, view.stop), view.stop);
	if (!writing)
		sizes[block] = e.length;
}

/* An item is a node's begin or end. The slice of an element that is still open is empty. */
ITEM_KERNEL void
xml_slice_flat(u32 item, GLOBAL const u8 *text, GLOBAL const XmlBits *bits,
			   GLOBAL const XmlNode *nodes, GLOBAL const u32 *sizes, GLOBAL u32 *flat, XmlView view)
{
	GLOBAL const XmlNode *node = &nodes[item / 2];
	u32 tag = item % 2 == 0 ? node->begin : node->close;
	Emitter e = emit_measuring();

	if (node->end <= item / 2 + 1 || node->close >= view.stop)
	{
		flat[item] = 0;
		return;
	}
	emit_block(&e, text, bits, tag - tag % 64, tag, tag);
	flat[item] = MIN(sizes[(tag - view.base) / 64] + e.length, view.stop - view.base);
}
