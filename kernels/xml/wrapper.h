/*
 * An element's children and its own text.
 *
 * A wrapper is an element that holds child elements and no text but blanks. Its joined text would
 * make 12 of <min>1</min><max>2</max>. So a column that finds one by name unwraps it: an array
 * takes its children, and a single value refuses it if there are several.
 */
#ifndef KERNELS_XML_WRAPPER_H
#define KERNELS_XML_WRAPPER_H

#include "kernels/xml/tree.h"

/* The first child element at or after a child node, or NONE. */
INLINE u32
child_from(const Tree *t, u32 element, u32 node)
{
	for (; node < t->nodes[element].end; node++)
		if (t->nodes[node].flags & NODE_ELEMENT)
			return node;
	return NONE;
}

INLINE u32
first_child(const Tree *t, u32 element)
{
	return child_from(t, element, element + 1);
}

INLINE u32
next_child(const Tree *t, u32 element, u32 child)
{
	return child_from(t, element, t->nodes[child].end);
}

/* Goes through the stretches of an element's content that lie around its child elements. */
typedef struct OwnText
{
	u32 element;
	u32 at;    /* NONE after the last */
	u32 child; /* that ends the next stretch, or NONE */
} OwnText;

INLINE OwnText
own_text_of(const Tree *t, u32 element)
{
	OwnText own = {element, t->nodes[element].content, first_child(t, element)};

	return own;
}

INLINE bool
next_own_text(const Tree *t, OwnText *own, Cursor *stretch)
{
	u32 child = own->child;

	if (own->at == NONE || IS_STOPPED(t->stop))
		return false;
	*stretch = text_cursor(t, own->at,
						   child != NONE ? t->nodes[child].begin : t->nodes[own->element].close,
						   READ_CONTENT);
	own->at = child != NONE ? node_after(t->text, &t->nodes[child]) : NONE;
	own->child = child != NONE ? next_child(t, own->element, child) : NONE;
	return true;
}

/* Blanks do not count. */
OUTLINE bool
has_own_text(const Tree *t, u32 element)
{
	OwnText own = own_text_of(t, element);
	Cursor stretch;

	while (next_own_text(t, &own, &stretch))
		if (!is_blank_text(stretch))
			return true;
	return false;
}

INLINE bool
is_wrapper(const Tree *t, u32 item)
{
	return is_element(t, item) && first_child(t, item) != NONE && !has_own_text(t, item);
}

/* Whether an element has text of its own and more besides, as in <price>10<tax>2</tax></price>. */
OUTLINE bool
has_text_in_pieces(const Tree *t, u32 element)
{
	OwnText own = own_text_of(t, element);
	Cursor stretch;
	u32 pieces = 0;

	while (pieces < 2 && next_own_text(t, &own, &stretch))
		pieces += !is_blank_text(stretch);
	for (u32 child = first_child(t, element); pieces == 1 && child != NONE && !IS_STOPPED(t->stop);
		 child = next_child(t, element, child))
		pieces += !is_blank_text(
			text_cursor(t, t->nodes[child].content, t->nodes[child].close, READ_CONTENT));
	return pieces > 1;
}

/*
 * Whether an item wraps several elements, itself or through wrappers of one child each. Pieces of
 * mixed content make one text, but not one number.
 */
OUTLINE bool
holds_several(const Tree *t, u32 item, bool is_number)
{
	for (u32 levels = 1; is_wrapper(t, item) && may_climb(t, levels); levels++)
	{
		u32 child = first_child(t, item);

		if (next_child(t, item, child) != NONE)
			return true;
		item = child;
	}
	return is_number && is_element(t, item) && first_child(t, item) != NONE &&
		   has_text_in_pieces(t, item);
}

#endif
