/* Finds the rows of a view, and the cut: the place up to which the view is done with. */
#include "kernels/xml/doubt.h"

/* How many nodes ahead a CPU asks for the names that it will compare. */
#define ROWS_AHEAD 24

INLINE bool
is_row(const Tree *t, XmlPath path, u32 item)
{
	for (u32 i = 0; i < path.count; i++)
	{
		GLOBAL const XmlBranch *branch = &t->branches[path.first + i];
		Origins origins = origins_of(branch, item);
		u32 origin = branch->down_count == 0 ? item : NONE;
		bool is_plain = branch->up_count == 0 ||
						(branch->up_count == 1 && t->steps[branch->up].axis == AXIS_DOCUMENT);

		while (branch->down_count > 0 && (origin = next_origin(t, branch, &origins)) != NONE &&
			   !is_document(t, origin))
			if (is_plain && begins_at_any_depth(t, branch))
				return true;
		if (origin != NONE && is_document(t, origin) &&
			(is_plain || climb(t, branch->up, branch->up + branch->up_count, origin) == origin))
			return true;
	}
	return false;
}

/* Goes through a node's rows: its document, itself and its attributes. `rows` may be NULL. */
INLINE u32
rows_at(const Tree *t, GLOBAL const XmlRowSet *table, u32 node, GLOBAL u32 *rows, u32 room)
{
	u32 depth = t->nodes[node].depth;
	bool has_document = table->depth_low == 0 && depth == 1 && is_element(t, node);
	u32 end = table->has_attributes ? attributes_end(t, node) : 0;
	u32 count = 0;

	for (u32 item = has_document ? t->node_count + node : node;;)
	{
		if (is_row(t, table->path, item))
		{
			if (count < room)
				rows[count] = item;
			else if (rows == NULL && is_open(t, item))
				hold_back(t, &t->status->pin, item);
			count++;
		}
		item = is_document(t, item) ? node : item == node ? first_attribute(t, node) : item + 1;
		if (item != node && item >= end)
			return count;
	}
}

/* Whether some row path can lead through a root. Its predicates only choose among such roots. */
OUTLINE bool
fits_a_row_path(const Tree *t, GLOBAL const XmlRowSet *tables, u32 root)
{
	for (u32 i = 0; i < t->table_count; i++)
		for (u32 j = 0; j < tables[i].path.count; j++)
		{
			GLOBAL const XmlBranch *branch = &t->branches[tables[i].path.first + j];

			if (branch->down_count == 0 || begins_at_any_depth(t, branch) ||
				passes_test(t, &t->steps[branch->down], root))
				return true;
		}
	return false;
}

/* A large row holds no cut back. It goes out with the window that its end tag is in. */
INLINE bool
ends_in_body(const Tree *t, u32 node)
{
	return !is_open(t, node) && (!in_prefix(t, node) || is_partial(t, node));
}

/* `counts` has a word for each node, table after table. */
ITEM_KERNEL void
xml_count_rows(u32 node, TREE_PARAMETERS, GLOBAL u32 *counts)
{
	PREFETCH(&nodes[node], PREFETCH_AHEAD);
	if (!GPU_SHAPE && node + ROWS_AHEAD < view.node_count)
		PREFETCH(text, nodes[node + ROWS_AHEAD].begin);

	/* A start tag with a fault has no content, and its name may be cut short. */
	if (UNLIKELY(nodes[node].depth == 1) && layout.checks_roots && nodes[node].content != 0)
	{
		Tree t = TREE_FROM_PARAMETERS;

		if (is_element(&t, node) && !fits_a_row_path(&t, SECTION(XmlRowSet, tables), node))
			ATOMIC_MIN(&status->foreign_root, nodes[node].begin);
	}
	for (u32 i = 0; i < layout.table_count; i++)
	{
		GLOBAL const XmlRowSet *table = &SECTION(XmlRowSet, tables)[i];
		u32 depth = nodes[node].depth;
		u32 count = 0;

		if (depth + table->has_attributes >= table->depth_low &&
			depth <= MAX(table->depth_high, 1u) &&
			(nodes[node].begin >= view.body || table->is_large))
		{
			Tree t = TREE_FROM_PARAMETERS;

			count = has_given_up(&t) || (table->is_large && !ends_in_body(&t, node))
						? 0
						: rows_at(&t, table, node, NULL, 0);
		}
		counts[(size_t) i * view.node_count + node] = count;
	}
}

/* After a scan of `counts`. */
ITEM_KERNEL void
xml_list_rows(u32 node, TREE_PARAMETERS, GLOBAL const u32 *counts, GLOBAL u32 *rows)
{
	for (u32 i = 0; i < layout.table_count; i++)
	{
		GLOBAL const XmlRowSet *table = &SECTION(XmlRowSet, tables)[i];
		GLOBAL const u32 *count = &counts[(size_t) i * view.node_count + node];

		if (count[0] == count[1])
			continue;
		if (table->depth_low > 0 && !table->has_attributes)
			rows[count[0]] = node;
		else
		{
			Tree t = TREE_FROM_PARAMETERS;

			if (!has_given_up(&t))
				rows_at(&t, table, node, rows + count[0], count[1] - count[0]);
		}
	}
}

/* The bytes of some rows that lie before the cut. */
ITEM_KERNEL void
xml_row_spans(u32 number, TREE_PARAMETERS, GLOBAL const u32 *rows, u32 first, GLOBAL RowSpan *spans)
{
	Tree t = TREE_FROM_PARAMETERS;

	spans[first + number] = span_of(&t, rows[first + number]);
}

/* The innermost open element that begins before a node, or NONE. */
INLINE u32
open_before(GLOBAL const XmlNode *nodes, u32 node)
{
	node = node == 0 ? NONE : node - 1;
	while (node != NONE && nodes[node].close != NONE)
		node = nodes[node].parent;
	return node;
}

/* Gathers the figures that the backend needs, and lists in `chain` the elements around the cut. */
ITEM_KERNEL void
xml_cut(u32 only, GLOBAL const XmlNode *nodes, GLOBAL XmlStatus *status, XmlView view,
		u32 table_count, GLOBAL const u32 *chunk_counts, GLOBAL const u32 *counts,
		GLOBAL u32 *chain)
{
	u32 cut = MIN(MIN(status->hold, status->pin), MIN(status->late, status->too_large));

	cut = MIN(MIN(cut, status->too_many), MIN(status->foreign_root, view.stop));
	if (status->long_climbs > XML_MAX_LONG_CLIMBS(view.node_count))
		cut = view.body;

	u32 cut_node = nodes_before(nodes, view.node_count, cut);
	u32 innermost = open_before(nodes, nodes_before(nodes, view.node_count, view.stop));
	u32 around = open_before(nodes, cut_node);
	GLOBAL const u32 *lines = chunk_counts + 2 * (size_t) view.chunk_count;

	status->cut = cut;
	status->cut_node = cut_node;
	status->cut_lines = lines[(cut - view.base) / view.chunk_size] - lines[only];
	status->innermost = innermost == NONE ? NONE : nodes[innermost].begin;
	status->chain_depth = around == NONE ? 0 : nodes[around].depth;
	for (; around != NONE; around = nodes[around].parent)
		chain[nodes[around].depth - 1] = around;
	for (u32 i = 0; i < table_count; i++)
	{
		GLOBAL const u32 *before = counts + (size_t) i * view.node_count;
		GLOBAL u32 *tally = tally_of(status, i);
		u32 row = innermost;

		while (row != NONE && before[row] == before[row + 1])
			row = nodes[row].parent;
		tally[TALLY_FIRST_ROW] = before[0];
		tally[TALLY_ROWS] = cut > view.body ? before[cut_node] - before[0] : 0;
		tally[TALLY_OPEN_ROW] = row == NONE ? NONE : before[row] - before[0];
	}
}
