/*
 * Indexes a window of XML and checks that it is well-formed, a chunk of bytes per work-item.
 *
 *   xml_lex      classifies bytes, supposing that the chunk begins in plain markup; after a scan
 *                of the chunks' transitions, again wherever that was wrong
 *   xml_totals   after a scan of the counts: where the view stops, and the room that it needs
 *   xml_parse    makes nodes, and pairs the tags within each chunk
 *   xml_lows     after a scan of the depths: a tree of the least depth in each run of chunks
 *   xml_link     finds parents and start tags in earlier chunks, by that tree
 *   xml_outside  checks what lies between root elements, and the end of each document
 *
 * Whatever follows a fault may be misread, within bounds; only the first fault counts.
 */
#include "kernels/xml/lex.h"
#include "kernels/xml/outside.h"
#include "kernels/xml/tags.h"

#define FAN 32u

/* Added to depths, which stray end tags make negative, to keep them unsigned. */
#define DEPTH_BIAS 0x40000000u

/* Where the second and third levels of the tree of least depths begin. */
#define LOWS_MIDDLE(view) ((view).chunk_count)
#define LOWS_TOP(view) ((view).chunk_count + (view).chunk_count / FAN + 1)

ITEM_KERNEL void
xml_lex(u32 chunk, GLOBAL const u8 *text, GLOBAL XmlBits *bits, GLOBAL XmlChunk *chunks,
		GLOBAL u32 *counts, GLOBAL u32 *transitions, GLOBAL u32 *lows, XmlView view, u32 again)
{
	u32 state = again ? TRANSITION_APPLY(transitions[chunk], LEX_NORMAL) : LEX_NORMAL;

	if (again && state == LEX_NORMAL)
		return;
	transitions[chunk] = lex_chunk(chunk, state, text, bits, chunks, counts, &view);
	if (chunk % FAN == 0)
		lows[LOWS_MIDDLE(view) + chunk / FAN] = NONE;
	if (chunk % (FAN * FAN) == 0)
		lows[LOWS_TOP(view) + chunk / (FAN * FAN)] = NONE;
}

/* Unless its document ends, a view stops at its last markup, so that all before that is whole. */
ITEM_KERNEL void
xml_totals(u32 only, GLOBAL const XmlChunk *chunks, GLOBAL const u32 *counts,
		   GLOBAL const XmlPart *parts, GLOBAL XmlStatus *status, XmlView view, u32 status_words)
{
	u32 stop = view.complete || view.truncated ? view.end : 0;

	for (u32 i = only; i < status_words; i++)
		((GLOBAL u32 *) status)[i] = NONE;
	for (u32 chunk = view.chunk_count; stop == 0 && chunk > 0; chunk--)
		stop = chunks[chunk - 1].last_open;
	status->stop = MAX(stop, parts[view.part_count - 1].begin);
	status->node_count = counts[view.chunk_count];
	status->attribute_count = counts[2 * view.chunk_count] - counts[view.chunk_count];
	status->has_children = status->is_deep = status->has_overlap = status->long_climbs = 0;
	status->kept_count = 0;
}

/* Tells the chunks that begin within some markup where it lies. */
FUNCTION void
cover_chunks(GLOBAL XmlChunk *chunks, u32 chunk, u32 begin, u32 end, const XmlView *view)
{
	while (++chunk < view->chunk_count && view->base + chunk * view->chunk_size < end)
	{
		chunks[chunk].cover_begin = begin;
		chunks[chunk].cover_end = end;
	}
}

/* `depths` receives the chunk's change of depth, plus half its size. */
ITEM_KERNEL void
xml_parse(u32 chunk, GLOBAL const u8 *text, GLOBAL XmlBits *bits, GLOBAL XmlChunk *chunks,
		  GLOBAL const u32 *counts, GLOBAL const XmlPart *parts, GLOBAL XmlNode *nodes,
		  GLOBAL XmlAttribute *attributes, GLOBAL u32 *depths, GLOBAL XmlStatus *status,
		  XmlView view)
{
	u32 first = view.base + chunk * view.chunk_size;
	u32 end = MIN(first + view.chunk_size, view.end);
	u32 part = part_at(parts, view.part_count, first);
	u32 attribute = counts[view.chunk_count + chunk] - counts[view.chunk_count];
	TagParser p = {text,
				   bits,
				   nodes,
				   attributes,
				   view.node_count,
				   view.attribute_count,
				   parts[part].end,
				   counts[chunk],
				   attribute + chunks[chunk].lead_attributes,
				   NONE,
				   0,
				   0,
				   NONE,
				   0,
				   view.body,
				   view.wants_text & WANTS_ASIDES};
	u32 marks_end = chunks[chunk].marks_end;
	u32 hole = marks_end > first ? next_open(bits, first, end) : end; /* where holes begin */

	for (u32 at = first; at < marks_end && p.fault == NONE; at += 64)
	{
		PREFETCH(text + at, PREFETCH_AHEAD);
		PREFETCH(&bits[at / 64], PREFETCH_AHEAD);
		for (u64 opens = bits[at / 64].opens; opens != 0; opens &= opens - 1)
		{
			u32 begin = at + CTZ64(opens);

			if (UNLIKELY(begin >= view.stop))
				break;
			while (UNLIKELY(begin >= p.limit))
				p.limit = parts[++part].end;

			u32 after = parse_markup(&p, begin, view.wants_text);

			hole = begin + 1;
			if (UNLIKELY(after > end || after == FAILED))
				cover_chunks(chunks, chunk, begin,
							 after != FAILED ? after : next_open(bits, begin + 1, p.fault_at),
							 &view);
			if (UNLIKELY(after == FAILED))
				break;
			if (view.wants_text && after < p.limit && text[after] != '<')
			{
				u32 close = next_open(bits, after, p.limit);

				add_leaf(&p, after, close, close < view.end ? NODE_TEXT : 0);
				hole = after;
			}
		}
	}
	while (p.node < counts[chunk + 1])
		add_leaf(&p, hole, hole, 0);
	if (p.fault != NONE)
		ATOMIC_MIN(&status->faults[p.fault], FAULT_IS_AT_END(p.fault) ? part : p.fault_at);
	if (chunks[chunk].fault_at < view.stop)
		ATOMIC_MIN(&status->faults[chunks[chunk].fault], chunks[chunk].fault_at);
	chunks[chunk].closes = p.closes;
	chunks[chunk].top = p.top;
	depths[chunk] = view.chunk_size / 2 + p.height - p.closes;
}

/* The biased depth where a chunk begins. */
INLINE u32
depth_before(GLOBAL const u32 *depths, u32 chunk, const XmlView *view)
{
	return depths[chunk] - chunk * (view->chunk_size / 2) + DEPTH_BIAS;
}

ITEM_KERNEL void
xml_lows(u32 chunk, GLOBAL const XmlChunk *chunks, GLOBAL const u32 *depths, GLOBAL u32 *lows,
		 XmlView view)
{
	u32 low = depth_before(depths, chunk, &view) - chunks[chunk].closes;

	lows[chunk] = low;
	if (ATOMIC_MIN(&lows[LOWS_MIDDLE(view) + chunk / FAN], low) > low)
		ATOMIC_MIN(&lows[LOWS_TOP(view) + chunk / (FAN * FAN)], low);
}

/*
 * The element at a biased depth among those that are open where chunk *holder begins. It lies in
 * the last chunk that was shallower, which becomes *holder.
 */
INLINE u32
find_open_element(u32 depth, u32 *holder, GLOBAL const XmlChunk *chunks, GLOBAL const u32 *depths,
				  GLOBAL const u32 *lows, GLOBAL const XmlNode *nodes, const XmlView *view)
{
	u32 after = *holder;

	if (depth <= DEPTH_BIAS)
		return NONE;
	for (;;)
	{
		if (after % (FAN * FAN) == 0 && lows[LOWS_TOP(*view) + after / (FAN * FAN) - 1] >= depth)
			after -= FAN * FAN;
		else if (after % FAN == 0 && lows[LOWS_MIDDLE(*view) + after / FAN - 1] >= depth)
			after -= FAN;
		else if (lows[after - 1] >= depth)
			after--;
		else
			break;
	}
	*holder = after - 1;

	u32 element = chunks[after - 1].top;

	for (u32 deeper = depth_before(depths, after, view); deeper > depth; deeper--)
		element = nodes[element].parent;
	return element;
}

ITEM_KERNEL void
xml_link(u32 chunk, GLOBAL const u8 *text, GLOBAL const XmlBits *bits,
		 GLOBAL const XmlChunk *chunks, GLOBAL const u32 *counts, GLOBAL const u32 *depths,
		 GLOBAL const u32 *lows, GLOBAL XmlNode *nodes, GLOBAL XmlStatus *status, XmlView view)
{
	u32 first = view.base + chunk * view.chunk_size;
	u32 end = MIN(first + view.chunk_size, view.stop);
	u32 marks_end = MIN(chunks[chunk].marks_end, end);
	u32 depth = depth_before(depths, chunk, &view);
	u32 holder = chunk;
	u32 top = NONE;
	u32 node = counts[chunk];
	u32 tag_end = chunks[chunk].cover_end; /* of the last start tag */
	u32 closes = chunks[chunk].closes;
	bool must_find = node < counts[chunk + 1] || closes > 0;

	for (u32 at = first;; at++)
	{
		at = next_pending(bits, at, marks_end);
		at = at == marks_end ? end : at;
		if (must_find)
			top = find_open_element(depth, &holder, chunks, depths, lows, nodes, &view);
		must_find = false;
		for (; node < counts[chunk + 1] && (at == end || nodes[node].begin < at); node++)
		{
			GLOBAL XmlNode *n = &nodes[node];
			u32 level = MAX(depth, DEPTH_BIAS) - DEPTH_BIAS + n->depth + 1;

			PREFETCH(n, PREFETCH_AHEAD);
			if (n->depth == 0)
				n->parent = top;
			n->depth = (u16) MIN(level, XML_MAX_DEPTH + 1u);
			if (n->flags & NODE_ELEMENT)
			{
				tag_end = n->content == FAILED ? NONE : n->content;
				if (UNLIKELY(level == XML_DEEP))
					ATOMIC_OR(&status->is_deep, 1);
				if (UNLIKELY(level == XML_MAX_DEPTH + 1))
					ATOMIC_MIN(&status->faults[FAULT_DEPTH], n->begin);
			}
			else if (level == 1)
				n->flags = 0;
		}
		if (at == end)
			break;
		if (text[at] == '>')
		{
			if (at >= tag_end)
				ATOMIC_MIN(&status->faults[FAULT_CDATA_END], at - 2);
		}
		else if (text[at + 1] == '?')
		{
			if (depth > DEPTH_BIAS)
				ATOMIC_MIN(&status->faults[FAULT_DECLARATION_PLACE], at);
		}
		else
		{
			if (top == NONE || !ends_element(text, at, &nodes[top], view.end))
				ATOMIC_MIN(&status->faults[FAULT_END_TAG], at);
			else
			{
				nodes[top].close = at;
				nodes[top].end = node;
			}
			must_find = --depth <= lows[holder] || top == NONE;
			if (!must_find)
				top = nodes[top].parent;
		}
	}
}

INLINE bool
has_child_element(GLOBAL const XmlNode *nodes, u32 element)
{
	for (u32 i = element + 1; i < nodes[element].end; i++)
		if (nodes[i].flags & NODE_ELEMENT)
			return true;
	return false;
}

/* Items are the chunks, each of which walks on from the end of its roots, and then the parts. */
ITEM_KERNEL void
xml_outside(u32 item, GLOBAL const u8 *text, GLOBAL const u32 *counts, GLOBAL const u32 *lows,
			GLOBAL const XmlPart *parts, GLOBAL const XmlNode *nodes, GLOBAL XmlStatus *status,
			XmlView view)
{
	if (item < view.chunk_count)
	{
		if (lows[item] > DEPTH_BIAS)
			return;
		for (u32 i = counts[item]; i < counts[item + 1]; i = MAX(nodes[i].end, i + 1))
		{
			if (nodes[i].depth != 1 || !(nodes[i].flags & NODE_ELEMENT))
				continue;
			if (has_child_element(nodes, i))
				ATOMIC_OR(&status->has_children, 1);
			if (nodes[i].close == NONE)
				continue;

			u32 part = part_at(parts, view.part_count, nodes[i].begin);
			u32 after = node_after(text, &nodes[i]);

			if (after <= parts[part].end)
				walk_outside(text, after, OUTSIDE_EPILOG, parts, part, status, &view);
		}
		return;
	}

	u32 number = item - view.chunk_count;
	GLOBAL const XmlPart *part = &parts[number];
	u32 last = part->ends ? nodes_before(nodes, view.node_count, part->end) : 0;

	if (number > 0 || view.begin == view.body)
		walk_outside(text, part->begin, part->starts ? OUTSIDE_START : view.outside, parts, number,
					 status, &view);
	if (last-- == 0)
		return;
	while (nodes[last].parent != NONE)
		last = nodes[last].parent;
	if ((nodes[last].flags & (NODE_ELEMENT | NODE_EMPTY_TAG)) == NODE_ELEMENT &&
		nodes[last].close >= part->end)
		ATOMIC_MIN(&status->faults[FAULT_UNCLOSED], number);
}
