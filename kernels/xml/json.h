/*
 * Elements as JSON text.
 *
 *   <r k="v"><a>1</a><b>2</b>so<b/></r>   {"@k":"v","a":"1","b":["2",""],"#text":"so"}
 *
 * A TASK_NAMESAKES has linked the siblings of each name, so the walk needs no stack: from a child
 * it goes to the next of that name, and after the last one it goes on from the first.
 */
#ifndef KERNELS_XML_JSON_H
#define KERNELS_XML_JSON_H

#include "kernels/xml/claims.h"
#include "kernels/xml/values.h"

#define ESCAPE_XML 1u
#define ESCAPE_ARRAY 2u /* within the quotes of an array literal's element */

enum
{
	JSON_STRING,
	JSON_NULL,
	JSON_OBJECT
};

/* xsi:nil makes a null only if that loses no other attribute. */
OUTLINE u32
json_kind(const Tree *t, u32 element)
{
	u32 attributes = 0;

	if (first_child(t, element) != NONE)
		return JSON_OBJECT;
	for (u32 item = first_attribute(t, element); item < attributes_end(t, element); item++)
		attributes += !(attribute_of(t, item)->flags & NODE_DECLARES);
	if (attributes == 0)
		return JSON_STRING;
	return attributes == 1 && is_nil(t, element) ? JSON_NULL : JSON_OBJECT;
}

INLINE void
emit_word(Emitter *e, CONSTANT char *word)
{
	for (; *word != '\0'; word++)
		emit_byte(e, (u8) *word);
}

/* Emits a quote or a backslash. */
INLINE void
emit_special(Emitter *e, u8 byte, u32 escapes)
{
	if (escapes & ESCAPE_ARRAY)
		emit_byte(e, '\\');
	emit_byte(e, byte);
}

/* Emits the value of an attribute, or the own text of an element. */
OUTLINE void
emit_string(Emitter *e, const Tree *t, u32 item, u32 escapes)
{
	OwnText own = {item, NONE, NONE};
	Cursor text = word_cursor(0);

	if (is_attribute(t, item))
		text = source_of(t, item);
	else
		own = own_text_of(t, item);
	emit_special(e, '"', escapes);
	do
		for (u32 byte; (byte = next_byte(&text)) != TEXT_END;)
		{
			/* XML has no other control characters. */
			if (byte == '"' || byte == '\\' || byte < ' ')
				emit_special(e, '\\', escapes);
			if (byte == '"' || byte == '\\')
				emit_special(e, (u8) byte, escapes);
			else
				emit_byte(e, byte == '\n'   ? 'n'
							 : byte == '\r' ? 'r'
							 : byte == '\t' ? 't'
											: (u8) byte);
		}
	while (next_own_text(t, &own, &text));
	emit_special(e, '"', escapes);
}

/* Emits a member's key, or for NONE "#text", with the brace or comma that goes before it. */
OUTLINE void
emit_key(Emitter *e, const Tree *t, u32 member, bool is_first, u32 escapes)
{
	emit_byte(e, is_first ? '{' : ',');
	emit_special(e, '"', escapes);
	if (member == NONE)
		emit_word(e, "#text");
	else
	{
		Name name = name_of(t, member);

		if (is_attribute(t, member))
			emit_byte(e, '@');
		emit_bytes(e, t->text + name.begin, name.end - name.begin);
	}
	emit_special(e, '"', escapes);
	emit_byte(e, ':');
}

INLINE u32
first_namesake(const Tree *t, u32 member)
{
	return is_node(t, member) ? *plane_word(t, t->namesakes, member) : member;
}

INLINE u32
next_namesake(const Tree *t, u32 member)
{
	return is_node(t, member) ? *plane_word(t, t->namesakes + 1, member) : NONE;
}

/* The next member that gives an element a key, or NONE. `after` is as for next_member(). */
INLINE u32
next_key(const Tree *t, u32 element, u32 after, RowClaims *claims)
{
	do
		after = next_member(t, element, after);
	while (after != NONE &&
		   (first_namesake(t, after) != after || (claims != NULL && is_taken(t, claims, after))) &&
		   !IS_STOPPED(t->stop));
	return after;
}

/*
 * Emits the object of an element. With `claims`, it has only the members that no column takes, and
 * if there are none nothing is emitted.
 */
INLINE void
emit_object(Emitter *e, const Tree *t, u32 top, RowClaims *claims, u32 escapes)
{
	u32 holder = top;  /* whose object is open */
	u32 key = top;     /* the member that gave its last key, or the holder if it has none yet */
	u32 member = NONE; /* whose value is due */

	while (e->length < CELL_IN_SCRATCH && !IS_STOPPED(t->stop))
	{
		bool is_filtered = claims != NULL && holder == top;

		if (member == NONE &&
			(member = next_key(t, holder, key, is_filtered ? claims : NULL)) != NONE)
		{
			emit_key(e, t, member, key == holder, escapes);
			if (next_namesake(t, member) != NONE)
				emit_byte(e, '[');
		}

		u32 kind = member == NONE || is_attribute(t, member) ? JSON_STRING : json_kind(t, member);
		bool has_text = member == NONE && !is_filtered && has_own_text(t, holder);

		if (kind == JSON_OBJECT)
		{
			holder = key = member;
			member = NONE;
			continue;
		}
		if (has_text)
			emit_key(e, t, NONE, key == holder, escapes);
		if (kind == JSON_NULL)
			emit_word(e, "null");
		else if (member != NONE || has_text)
			emit_string(e, t, has_text ? holder : member, escapes);
		if (member == NONE)
		{
			if (key != holder)
				emit_byte(e, '}');
			if (holder == top)
				return;
			member = holder;
			holder = t->nodes[holder].parent;
		}
		key = first_namesake(t, member);
		if (next_namesake(t, member) != NONE || key != member)
			emit_byte(e, next_namesake(t, member) != NONE ? ',' : ']');
		member = next_namesake(t, member);
	}
}

#endif
