/*
 * The index as a tree of items, and the tests of a step.
 *
 * With N nodes, an item below N is a node, N + r is the document of root r, and 2N + a is
 * attribute a.
 */
#ifndef KERNELS_XML_TREE_H
#define KERNELS_XML_TREE_H

#include "kernels/tuple/cell_types.h"
#include "kernels/xml/path_types.h"
#include "kernels/xml/text.h"

typedef struct Tree
{
	GLOBAL const u8 *text;
	GLOBAL const XmlNode *nodes;
	GLOBAL const XmlAttribute *attributes;
	GLOBAL const XmlStep *steps;
	GLOBAL const XmlBranch *branches;
	GLOBAL const XmlInstruction *instructions;
	GLOBAL const u8 *strings;
	GLOBAL u32 *planes;
	GLOBAL const u32 *saved;
	GLOBAL XmlStatus *status;
	GLOBAL const u32 *flat;
	GLOBAL u32 *pool;
	GLOBAL const u32 *stop;
	u32 node_count;
	u32 begin;
	u32 body;
	u32 wide;
	u32 stride;
	u32 saved_count;
	u32 saved_width;
	u32 settled;
	u32 table_count;
	u32 has_flat;
	u32 pool_size;
	u32 namesakes;
} Tree;

#define SECTION(type, name) ((GLOBAL const type *) (program + layout.name))

/* Every kernel that reads paths has these parameters. */
#define TREE_PARAMETERS                                                                            \
	GLOBAL const u8 *text, GLOBAL const XmlNode *nodes, GLOBAL const XmlAttribute *attributes,     \
		GLOBAL const u8 *program, GLOBAL u32 *planes, GLOBAL const u32 *saved,                     \
		GLOBAL XmlStatus *status, GLOBAL const u32 *flat, GLOBAL u32 *pool,                        \
		GLOBAL const u32 *stop, XmlView view, XmlLayout layout

#define TREE_FROM_PARAMETERS                                                                       \
	{                                                                                              \
		text, nodes, attributes, SECTION(XmlStep, steps), SECTION(XmlBranch, branches),            \
			SECTION(XmlInstruction, instructions), SECTION(u8, strings), planes, saved, status,    \
			flat, pool, stop, view.node_count, view.begin, view.body, layout.wide, layout.stride,  \
			layout.saved_count, layout.saved_width, layout.settled, layout.table_count,            \
			layout.has_flat, layout.pool_size, layout.namesakes                                    \
	}

/*
 * Whether the window's results are void, after a cancel or too many long climbs. Loops that can
 * run long end early then, so what earlier kernels left is not to be trusted, and each kernel that
 * follows links between items asks this first.
 */
INLINE bool
has_given_up(const Tree *t)
{
	return IS_STOPPED(t->stop) || t->status->long_climbs > XML_MAX_LONG_CLIMBS(t->node_count);
}

/* Whether a search that has gone through this many levels may go on. */
INLINE bool
may_climb(const Tree *t, u32 levels)
{
	return LIKELY(levels % XML_LONG_CLIMB != 0) ||
		   ATOMIC_ADD(&t->status->long_climbs, 1) < XML_MAX_LONG_CLIMBS(t->node_count);
}

INLINE bool
is_node(const Tree *t, u32 item)
{
	return item < t->node_count;
}

INLINE bool
is_attribute(const Tree *t, u32 item)
{
	return item >= 2 * t->node_count;
}

INLINE bool
is_element(const Tree *t, u32 item)
{
	return is_node(t, item) && (t->nodes[item].flags & NODE_ELEMENT);
}

INLINE bool
is_document(const Tree *t, u32 item)
{
	return !is_node(t, item) && !is_attribute(t, item);
}

INLINE GLOBAL const XmlAttribute *
attribute_of(const Tree *t, u32 item)
{
	return &t->attributes[item - 2 * t->node_count];
}

/* A node itself, a document's root, or an attribute's element. */
INLINE u32
node_of(const Tree *t, u32 item)
{
	if (is_node(t, item))
		return item;
	return is_attribute(t, item) ? attribute_of(t, item)->owner : item - t->node_count;
}

/* The items of a node's attributes are those from the first to before the end. */
INLINE u32
first_attribute(const Tree *t, u32 node)
{
	return 2 * t->node_count + t->nodes[node].attributes;
}

INLINE u32
attributes_end(const Tree *t, u32 node)
{
	return first_attribute(t, node) + t->nodes[node].attribute_count;
}

INLINE u32
parent_of(const Tree *t, u32 item)
{
	if (!is_node(t, item))
		return is_attribute(t, item) ? attribute_of(t, item)->owner : NONE;
	return t->nodes[item].parent != NONE ? t->nodes[item].parent : t->node_count + item;
}

INLINE u32
depth_of(const Tree *t, u32 item)
{
	return is_document(t, item) ? 0 : t->nodes[node_of(t, item)].depth + !is_node(t, item);
}

INLINE u32
item_begin(const Tree *t, u32 item)
{
	return is_attribute(t, item) ? attribute_of(t, item)->begin : t->nodes[node_of(t, item)].begin;
}

/* Ascends in document order. */
INLINE u32
item_order(const Tree *t, u32 item)
{
	return 2 * item_begin(t, item) + !is_document(t, item);
}

/* No item within this one begins after this offset. NONE if it is open. */
INLINE u32
item_close(const Tree *t, u32 item)
{
	if (is_attribute(t, item))
		return attribute_of(t, item)->close;
	return t->nodes[node_of(t, item)].close == NONE ? NONE : t->nodes[node_of(t, item)].close - 1;
}

INLINE bool
in_prefix(const Tree *t, u32 item)
{
	return item_begin(t, item) < t->body;
}

INLINE GLOBAL u32 *
plane_word(const Tree *t, u32 plane, u32 item)
{
	return &t->planes[(size_t) plane * t->stride + (t->wide ? item : node_of(t, item))];
}

/* What an earlier window found out about an item of the prefix. */
FUNCTION u32
saved_word(const Tree *t, u32 item, u32 word)
{
	u32 row = find_owner(t->saved, t->saved_count, item_order(t, item) - 2 * t->begin);

	return t->saved[t->saved_count + row * t->saved_width + word];
}

/* Goes through the items that have words in a plane for a node: itself, its document and
 * attributes. */
INLINE u32
next_item_of(const Tree *t, u32 node, u32 item)
{
	if (!t->wide)
		return NONE;
	if (item == node && t->nodes[node].parent == NONE && is_element(t, node))
		return t->node_count + node;
	item = is_attribute(t, item) ? item + 1 : first_attribute(t, node);
	return item < attributes_end(t, node) ? item : NONE;
}

/* The number, from 1, that a TASK_ORDINAL gives a node. */
INLINE u64
ordinal_of(const Tree *t, GLOBAL const XmlTask *task, const XmlOrdinals *ordinals, u32 node)
{
	if (in_prefix(t, node))
		return saved_word(t, node, task->saved) | (u64) saved_word(t, node, task->saved + 1) << 32;
	return ordinals->before[task->ordinal] + *plane_word(t, task->plane, node) + 1;
}

INLINE GLOBAL u32 *
tally_of(GLOBAL XmlStatus *status, u32 number)
{
	return (GLOBAL u32 *) (status + 1) + number * XML_TALLY_WORDS;
}

typedef struct Name
{
	u32 begin;
	u32 local_begin; /* `begin` if there is no prefix */
	u32 end;
} Name;

/* Empty for documents, text and comments. */
INLINE Name
name_of(const Tree *t, u32 item)
{
	Name name = {0, 0, 0};
	u32 flags = 0;

	if (is_node(t, item))
	{
		name.begin = t->nodes[item].begin + 1;
		name.end = name.begin + t->nodes[item].name_length;
		flags = t->nodes[item].flags;
		if (UNLIKELY(flags & NODE_ASIDE))
			name.begin = MIN(name.begin + 1, name.end);
	}
	else if (is_attribute(t, item))
	{
		name.begin = attribute_of(t, item)->begin;
		name.end = name.begin + attribute_of(t, item)->name_length;
		flags = attribute_of(t, item)->flags;
	}
	name.local_begin = name.begin;
	if (flags & NODE_PREFIXED)
		while (t->text[name.local_begin++] != ':')
			;
	return name;
}

INLINE u32
prefix_length(Name name)
{
	return name.local_begin == name.begin ? 0 : name.local_begin - name.begin - 1;
}

INLINE bool
same_name(const Tree *t, u32 first, u32 second)
{
	Name a = name_of(t, first);
	Name b = name_of(t, second);

	return a.end - a.begin == b.end - b.begin &&
		   same_bytes(t->text + a.begin, t->text + b.begin, a.end - a.begin);
}

INLINE bool
spells(const Tree *t, u32 begin, u32 end, XmlString string)
{
	return end - begin == string.length &&
		   same_bytes(t->text + begin, t->strings + string.at, string.length);
}

INLINE Cursor
text_cursor(const Tree *t, u32 at, u32 end, u32 mode)
{
	Cursor c = cursor_over(t->text, at, end, mode);

	c.stop = t->stop;
	return c;
}

/* The value of an item that is not open, where it stands in the window. */
INLINE Cursor
source_of(const Tree *t, u32 item)
{
	if (is_attribute(t, item))
		return text_cursor(t, attribute_of(t, item)->content, attribute_of(t, item)->close,
						   READ_ATTRIBUTE);

	GLOBAL const XmlNode *node = &t->nodes[node_of(t, item)];

	/* An instruction ends in "?>", and a comment in "-->". */
	if (UNLIKELY(node->flags & NODE_ASIDE))
		return text_cursor(t, node->content, node->close - (node->name_length > 0 ? 2 : 3),
						   READ_FRAGMENT);
	return text_cursor(t, node->content, node->close == NONE ? node->content : node->close,
					   READ_CONTENT);
}

/* The same value, from the flat text if that has it. */
INLINE Cursor
value_of(const Tree *t, u32 item)
{
	Cursor c = source_of(t, item);
	u32 node = node_of(t, item);

	if (UNLIKELY(t->has_flat) && !is_attribute(t, item) && t->nodes[node].end > node + 1)
	{
		c.bytes = (GLOBAL const u8 *) (t->flat + 2 * (size_t) t->node_count);
		c.at = t->flat[2 * node];
		c.end = t->flat[2 * node + 1];
		c.mode = READ_PLAIN;
	}
	return c;
}

INLINE Cursor
string_cursor(const Tree *t, XmlString string)
{
	return cursor_over(t->strings, string.at, string.at + string.length, READ_PLAIN);
}

/* The attribute that binds a prefix (or, if it is empty, the default) at an element, or NONE. */
OUTLINE u32
declaration_of(const Tree *t, u32 element, u32 prefix, u32 length)
{
	for (u32 levels = 1; element != NONE && may_climb(t, levels++);
		 element = t->nodes[element].parent)
	{
		if (!(t->nodes[element].flags & NODE_DECLARES) || IS_STOPPED(t->stop))
			continue;
		for (u32 a = first_attribute(t, element); a < attributes_end(t, element); a++)
		{
			GLOBAL const XmlAttribute *attribute = attribute_of(t, a);

			if ((attribute->flags & NODE_DECLARES) &&
				attribute->name_length == (length > 0 ? length + 6 : 5) &&
				same_bytes(t->text + attribute->begin + 6, t->text + prefix, length))
				return a;
		}
	}
	return NONE;
}

/* The attribute that declares the namespace of an element or attribute, or NONE. */
INLINE u32
namespace_of(const Tree *t, u32 item, Name name)
{
	if (name.local_begin == name.begin && !is_node(t, item))
		return NONE;
	return declaration_of(t, node_of(t, item), name.begin, prefix_length(name));
}

/* Whether a name lies in a step's namespace: by URI, or as the default where the name stands. */
OUTLINE bool
in_namespace(const Tree *t, GLOBAL const XmlStep *step, u32 item, Name name)
{
	u32 declaration = namespace_of(t, item, name);
	u32 by_default = step->naming == NAMING_URI ? NONE : declaration_of(t, item, 0, 0);

	if (declaration == NONE && step->naming == NAMING_URI && step->space.length == 0)
		return name.local_begin == name.begin;
	if (declaration == NONE || (step->naming != NAMING_URI && by_default == NONE))
		return false;
	if (step->naming == NAMING_URI && spells(t, attribute_of(t, declaration)->content,
											 attribute_of(t, declaration)->close, step->space))
		return true;
	return same_text(source_of(t, declaration), step->naming == NAMING_URI
													? string_cursor(t, step->space)
													: source_of(t, by_default));
}

INLINE bool
has_name(const Tree *t, GLOBAL const XmlStep *step, u32 item)
{
	Name name = name_of(t, item);

	if (step->local_name.length > 0 && !spells(t, name.local_begin, name.end, step->local_name))
		return false;
	if (step->naming == NAMING_PREFIX)
		return spells(t, name.begin, name.begin + prefix_length(name), step->space);
	if (step->naming == NAMING_UNPREFIXED && (name.local_begin == name.begin || !is_node(t, item)))
		return name.local_begin == name.begin;
	return in_namespace(t, step, item, name);
}

/* Whether an item passes a step's test, whatever its predicates say. */
FUNCTION bool
passes_test(const Tree *t, GLOBAL const XmlStep *step, u32 item)
{
	u32 target = TARGET_ANY;
	u32 key = 0;

	if (is_node(t, item))
	{
		GLOBAL const XmlNode *node = &t->nodes[item];

		if (!(node->flags & (NODE_ELEMENT | NODE_TEXT)))
			return false;
		target = step->target == TARGET_NODE || (node->flags & NODE_ASIDE) ? TARGET_NODE
				 : node->flags & NODE_ELEMENT                              ? TARGET_ELEMENT
																		   : TARGET_TEXT;
		key = node->key;
	}
	else if (is_attribute(t, item))
	{
		if (attribute_of(t, item)->flags & NODE_DECLARES)
			return false;
		target = TARGET_ATTRIBUTE;
		key = attribute_of(t, item)->key;
	}
	if ((step->local_name.length > 0 && key != step->key) ||
		(step->target != TARGET_ANY && step->target != target))
		return false;

	u32 depth = depth_of(t, item);

	return depth >= step->depth_low && depth <= step->depth_high &&
		   (step->naming == NAMING_ANY || has_name(t, step, item));
}

INLINE bool
passes(const Tree *t, GLOBAL const XmlStep *step, u32 item)
{
	return passes_test(t, step, item) &&
		   (step->mark == NONE || *plane_word(t, step->mark, item) != 0);
}

/* A cheap test that most nodes fail: whether one can be or hold a match of a branch's last step. */
INLINE bool
may_match(GLOBAL const XmlStep *last, GLOBAL const XmlNode *node)
{
	if (last->target == TARGET_ATTRIBUTE)
		return node->attribute_count > 0;
	return node->depth >= last->depth_low && node->depth <= last->depth_high &&
		   (last->local_name.length == 0 || last->key == node->key);
}

/* The bytes of a row; of a large one, those in the body. */
INLINE RowSpan
span_of(const Tree *t, u32 item)
{
	RowSpan span = {MAX(item_begin(t, item), t->body),
					is_attribute(t, item) ? attribute_of(t, item)->close + 1
										  : node_after(t->text, &t->nodes[node_of(t, item)])};

	return span;
}

#endif
