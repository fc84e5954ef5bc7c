/* Values that are put together: XML fragments, and the elements of array literals. */
#ifndef KERNELS_XML_COMPOSE_H
#define KERNELS_XML_COMPOSE_H

#include "kernels/xml/json.h"

OUTLINE void
emit_cursor(Emitter *e, Cursor c, u32 escapes)
{
	u32 byte;

	while ((byte = next_byte(&c)) != TEXT_END)
	{
		u64 word = byte;

		if (escapes & ESCAPE_XML)
			word = byte == '<'    ? WORD3('&', 'l', 't') | (u64) ';' << 24
				   : byte == '>'  ? WORD3('&', 'g', 't') | (u64) ';' << 24
				   : byte == '&'  ? WORD3('&', 'a', 'm') | WORD3('p', ';', 0) << 24
				   : byte == '\r' ? WORD3('&', '#', 'x') | WORD3('0', 'd', ';') << 24
								  : word;
		if ((escapes & ESCAPE_ARRAY) && (byte == '"' || byte == '\\'))
			emit_byte(e, '\\');
		for (; word != 0; word >>= 8)
			emit_byte(e, (u8) word);
	}
}

/* Whether some name in an element is in the namespace that an attribute declares. */
FUNCTION bool
uses_declaration(const Tree *t, u32 element, u32 declaration)
{
	u32 length = MAX(attribute_of(t, declaration)->name_length, 6) - 6;

	for (u32 node = element; node < t->nodes[element].end && !IS_STOPPED(t->stop); node++)
	{
		if (!is_element(t, node))
			continue;
		for (u32 item = node; item == node || item < attributes_end(t, node);
			 item = item == node ? first_attribute(t, node) : item + 1)
		{
			Name name = name_of(t, item);

			if (prefix_length(name) == length && namespace_of(t, item, name) == declaration)
				return true;
		}
	}
	return false;
}

/* Emits the declarations that an element takes from its ancestors and uses. */
OUTLINE void
emit_inherited(Emitter *e, const Tree *t, u32 element, u32 escapes)
{
	for (u32 up = t->nodes[element].parent, levels = 1; up != NONE && may_climb(t, levels++);
		 up = t->nodes[up].parent)
	{
		if (!(t->nodes[up].flags & NODE_DECLARES))
			continue;
		for (u32 item = first_attribute(t, up); item < attributes_end(t, up); item++)
		{
			GLOBAL const XmlAttribute *a = attribute_of(t, item);

			if ((a->flags & NODE_DECLARES) && a->close > a->content &&
				uses_declaration(t, element, item))
			{
				emit_byte(e, ' ');
				emit_cursor(e, cursor_over(t->text, a->begin, a->close + 1, READ_FRAGMENT),
							escapes);
			}
		}
	}
}

/* The start of an element's fragment: up to its name's end, and the inherited declarations. */
INLINE void
emit_head(Emitter *e, const Tree *t, u32 element, u32 escapes)
{
	emit_bytes(e, t->text + t->nodes[element].begin, t->nodes[element].name_length + 1u);
	emit_inherited(e, t, element, escapes);
}

INLINE bool
is_fragment(const Tree *t, GLOBAL const XmlColumn *column, u32 item)
{
	return column->is_xml && !is_attribute(t, item) &&
		   (t->nodes[node_of(t, item)].flags & (NODE_ELEMENT | NODE_ASIDE));
}

/* What follows the head. */
INLINE Cursor
fragment_rest(const Tree *t, u32 element)
{
	return text_cursor(t, name_of(t, element).end, node_after(t->text, &t->nodes[element]),
					   READ_FRAGMENT);
}

FUNCTION void
put_fragment(const Tree *t, const Output *o, u32 cell, u32 element)
{
	Emitter e = emit_measuring();
	Cursor rest = fragment_rest(t, element);

	emit_head(&e, t, element, 0);

	bool inherits = e.length > rest.at - t->nodes[element].begin;
	u32 out = put_range(t->text, o, cell, inherits ? rest.at : t->nodes[element].begin, rest.end,
						READ_FRAGMENT, inherits ? e.length : 0);

	if (out == NONE || !inherits)
		return;
	e = emit_writing(o->scratch + out, e.length);
	emit_head(&e, t, element, 0);
}

INLINE bool
gives_object(const Tree *t, GLOBAL const XmlColumn *column, u32 item)
{
	return column->is_json && (is_element(t, item) || is_document(t, item)) &&
		   json_kind(t, node_of(t, item)) == JSON_OBJECT;
}

/*
 * Emits a column's value, or the next element of its array literal with the opening brace or the
 * delimiter before it. `item` is NONE for a value that is not a node's.
 */
OUTLINE void
emit_value(Emitter *e, const Tree *t, GLOBAL const XmlColumn *column, u32 item, Cursor value)
{
	bool fragment = item != NONE && is_fragment(t, column, item);
	bool object = item != NONE && gives_object(t, column, item);
	u32 escapes = column->is_array ? ESCAPE_ARRAY : 0;

	if (column->is_array)
	{
		emit_byte(e, e->length == 0 ? '{' : column->delimiter);
		if (!object && ((item != NONE && is_nil(t, item)) ||
						(!fragment && !column->keeps_blanks && is_blank_text(value))))
		{
			emit_word(e, "NULL");
			return;
		}
		emit_byte(e, '"');
	}
	if (fragment)
		emit_head(e, t, node_of(t, item), escapes);
	if (object)
		emit_object(e, t, node_of(t, item), NULL, escapes);
	else
		emit_cursor(e, fragment ? fragment_rest(t, node_of(t, item)) : value,
					column->is_xml && !fragment ? escapes | ESCAPE_XML : escapes);
	if (column->is_array)
		emit_byte(e, '"');
}

#endif
