/*
 * Turns the markup that begins in one chunk into nodes and attributes. An element's parent link
 * doubles as the stack; end tags that find it empty are left pending for xml_link.
 */
#ifndef KERNELS_XML_TAGS_H
#define KERNELS_XML_TAGS_H

#include "kernels/xml/markup.h"

typedef struct TagParser
{
	GLOBAL const u8 *text;
	GLOBAL XmlBits *bits;
	GLOBAL XmlNode *nodes;
	GLOBAL XmlAttribute *attributes;
	u32 node_count;
	u32 attribute_count;
	u32 limit; /* the end of the part */
	u32 node;  /* the next free slots */
	u32 attribute;
	u32 top;
	u32 height;
	u32 closes;
	u32 fault;
	u32 fault_at;
	u32 body;
	u32 wants_asides;
} TagParser;

/* The functions below return the offset after what they parsed, or this. */
#define FAILED 0u

INLINE u32
fail(TagParser *p, u32 fault, u32 at)
{
	p->fault = at >= p->limit ? FAULT_CUT_SHORT : fault;
	p->fault_at = at;
	return FAILED;
}

INLINE void
leave_pending(TagParser *p, u32 at)
{
	p->bits[at / 64].pending |= (u64) 1 << (at % 64);
}

/* Adds a text node or a hole. */
INLINE void
add_leaf(TagParser *p, u32 begin, u32 close, u8 flags)
{
	XmlNode leaf = {begin, begin, close, p->node + 1, p->top, 0, 0, (u16) p->height, 0, 0, flags};

	p->nodes[p->node++] = leaf;
}

/* Returns `end`. */
INLINE u32
add_aside(TagParser *p, u32 begin, u32 name_end, u32 content, u32 end)
{
	if (LIKELY(!p->wants_asides))
		return end;
	if (name_end - begin - 1 > XML_MAX_NAME)
		return fail(p, FAULT_NAME_LENGTH, begin);
	add_leaf(p, begin, end, NODE_TEXT | NODE_ASIDE);
	p->nodes[p->node - 1].content = content;
	p->nodes[p->node - 1].name_length = (u16) (name_end - begin - 1);
	return end;
}

/* An element's first attributes are compared with each other as they come. */
#define FEW_ATTRIBUTES 32

INLINE bool
repeats_attribute(const TagParser *p, u32 first, const XmlAttribute *added)
{
	for (u32 i = first; i < p->attribute; i++)
		if (p->attributes[i].key == added->key &&
			p->attributes[i].name_length == added->name_length &&
			same_bytes(p->text + p->attributes[i].begin, p->text + added->begin,
					   added->name_length))
			return true;
	return false;
}

/*
 * The offset of the first of many attributes whose name came before, or NONE. Their `owner` words
 * serve as a hash table meanwhile: the low half heads a bucket, and the high half links an
 * attribute to the next in its own. Both count from 1.
 */
OUTLINE u32
find_repeated(GLOBAL const u8 *text, GLOBAL XmlAttribute *attributes, u32 count)
{
	u32 owner = attributes[0].owner;
	u32 repeated = NONE;

	for (u32 i = 0; i < count; i++)
		attributes[i].owner = 0;
	for (u32 i = 0; i < count && repeated == NONE; i++)
	{
		GLOBAL const u8 *name = text + attributes[i].begin;
		u32 length = attributes[i].name_length;
		u32 hash = 0;

		for (u32 at = 0; at < length; at++)
			hash = HASH_BYTE(hash, name[at]);

		u32 bucket = (hash ^ hash >> 15) % count;
		u32 head = attributes[bucket].owner & 0xFFFF;

		for (u32 other = head; other != 0; other = attributes[other - 1].owner >> 16)
			if (attributes[other - 1].name_length == length &&
				same_bytes(text + attributes[other - 1].begin, name, length))
				repeated = attributes[i].begin;
		attributes[i].owner |= head << 16;
		attributes[bucket].owner = (attributes[bucket].owner & 0xFFFF0000u) | (i + 1);
	}
	for (u32 i = 0; i < count; i++)
		attributes[i].owner = owner;
	return repeated;
}

/* `seen` is a one-word Bloom filter of the element's attribute names. */
INLINE u32
parse_attribute(TagParser *p, XmlNode *element, u32 begin, u64 *seen)
{
	GLOBAL const u8 *text = p->text;
	u32 colon;
	u32 name_end = scan_name(text, begin, p->limit, &colon);
	u32 at = name_end;

	if (UNLIKELY(name_end == begin))
		return fail(p, FAULT_TAG, begin);
	if (UNLIKELY(name_end - begin > XML_MAX_NAME))
		return fail(p, FAULT_NAME_LENGTH, begin);
	if (UNLIKELY(text[at] != '=' || text[at + 1] <= ' '))
	{
		at = skip_blanks(text, at, p->limit);
		if (text[at] != '=')
			return fail(p, FAULT_ATTRIBUTE, at);
		at = skip_blanks(text, at + 1, p->limit) - 1;
	}

	u8 quote = text[++at];
	u32 content = at + 1;

	if (UNLIKELY(at >= p->limit || (quote != '"' && quote != '\'')))
		return fail(p, FAULT_ATTRIBUTE, at);
	do
	{
		at = next_quote(p->bits, at + 1, p->limit);
		if (UNLIKELY(at == p->limit || text[at] == '<'))
			return fail(p, FAULT_LESS_THAN_IN_VALUE, at);
	} while (text[at] != quote);

	u32 local_begin = local_name_begin(begin, name_end, colon);
	XmlAttribute attribute = {begin,
							  content,
							  at,
							  p->node,
							  (u16) (name_end - begin),
							  name_key(text, local_begin, name_end),
							  local_begin != begin ? NODE_PREFIXED : 0};
	u64 bit = (u64) 1 << ((attribute.key + 11 * attribute.name_length) % 64);

	if (UNLIKELY(text[begin] == 'x') && (name_end == begin + 5 || local_begin == begin + 6) &&
		looking_at(text, begin, "xmlns"))
		attribute.flags |= NODE_DECLARES;
	if ((*seen & bit) != 0 && element->attribute_count < FEW_ATTRIBUTES &&
		repeats_attribute(p, element->attributes, &attribute))
		return fail(p, FAULT_REPEATED_ATTRIBUTE, begin);
	if (UNLIKELY(element->attribute_count == XML_MAX_ATTRIBUTES ||
				 p->attribute >= p->attribute_count))
		return fail(p, FAULT_ATTRIBUTE_COUNT, begin);
	*seen |= bit;
	element->flags |=
		(attribute.flags & NODE_DECLARES) | (local_begin != begin ? NODE_QUALIFIED : 0);
	element->attribute_count++;
	p->attributes[p->attribute++] = attribute;
	return at + 1;
}

/* Parses what follows an element's name. */
INLINE u32
parse_attributes(TagParser *p, XmlNode *element, u32 at)
{
	u64 seen = 0;

	while (at < p->limit && p->text[at] != '>')
	{
		u32 next = skip_blanks(p->text, at, p->limit);

		if (p->text[next] == '/')
		{
			if (next + 1 >= p->limit || p->text[next + 1] != '>')
				return fail(p, FAULT_TAG, next + 1);
			element->flags |= NODE_EMPTY_TAG;
			return next + 2;
		}
		if (next == at)
			return fail(p, FAULT_TAG, at);
		at = p->text[next] == '>' ? next : parse_attribute(p, element, next, &seen);
		if (at == FAILED)
			return FAILED;
	}
	return at < p->limit ? at + 1 : fail(p, FAULT_TAG, at);
}

/* A tag that fails after its name still opens an element, so that the fault's row is known. */
INLINE u32
parse_start_tag(TagParser *p, u32 begin)
{
	u32 colon;
	u32 name_end = scan_name(p->text, begin + 1, p->limit, &colon);

	if (UNLIKELY(name_end <= begin + 1))
		return fail(p, FAULT_TAG, begin + 1);
	if (UNLIKELY(name_end - begin - 1 > XML_MAX_NAME))
		return fail(p, FAULT_NAME_LENGTH, begin);

	u32 local_begin = local_name_begin(begin + 1, name_end, colon);
	XmlNode element = {begin,
					   0,
					   NONE,
					   p->node_count,
					   p->top,
					   p->attribute,
					   0,
					   (u16) p->height,
					   (u16) (name_end - begin - 1),
					   name_key(p->text, local_begin, name_end),
					   local_begin != begin + 1 ? NODE_ELEMENT | NODE_PREFIXED : NODE_ELEMENT};

	element.content = parse_attributes(p, &element, name_end);
	if (UNLIKELY(element.attribute_count > FEW_ATTRIBUTES))
	{
		u32 repeated =
			find_repeated(p->text, p->attributes + element.attributes, element.attribute_count);

		if (repeated != NONE)
		{
			element.content = fail(p, FAULT_REPEATED_ATTRIBUTE, repeated);
			element.flags &= ~NODE_EMPTY_TAG;
		}
	}
	if (element.flags & NODE_EMPTY_TAG)
	{
		element.close = element.content;
		element.end = p->node + 1;
	}
	else
	{
		p->top = p->node;
		p->height++;
	}
	p->nodes[p->node++] = element;
	return element.content;
}

/* Whether the end tag at `at` begins with an element's name. */
INLINE bool
ends_element(GLOBAL const u8 *text, u32 at, GLOBAL const XmlNode *element, u32 limit)
{
	u32 after = at + 2 + element->name_length;

	return after < limit && same_bytes(text + at + 2, text + element->begin + 1, after - at - 2) &&
		   (text[after] == '>' || is_blank(text[after]));
}

INLINE u32
parse_end_tag(TagParser *p, u32 begin)
{
	bool matches = p->top != NONE && ends_element(p->text, begin, &p->nodes[p->top], p->limit);
	u32 colon;
	u32 at = matches ? begin + 2 + p->nodes[p->top].name_length
					 : scan_name(p->text, begin + 2, p->limit, &colon);

	if (UNLIKELY(at <= begin + 2))
		return fail(p, FAULT_TAG, begin + 2);
	if (UNLIKELY(at >= p->limit || p->text[at] != '>'))
	{
		at = skip_blanks(p->text, at, p->limit);
		if (at >= p->limit || p->text[at] != '>')
			return fail(p, FAULT_TAG, at);
	}
	if (LIKELY(matches))
	{
		GLOBAL XmlNode *element = &p->nodes[p->top];

		element->close = begin;
		element->end = p->node;
		p->top = element->parent;
		p->height--;
	}
	else if (p->top != NONE)
		return fail(p, FAULT_END_TAG, begin);
	else
	{
		leave_pending(p, begin);
		p->closes++;
	}
	return at + 1;
}

INLINE u32
parse_instruction(TagParser *p, u32 begin)
{
	u32 colon;
	u32 name_end = scan_name(p->text, begin + 2, p->limit, &colon);
	u64 word = load64(p->text + begin + 2) & 0xFFFFFF;

	if (name_end <= begin + 2)
		return fail(p, FAULT_INSTRUCTION, begin + 2);

	u32 closer = find_pair(p->text, name_end, p->limit, '?', '>');

	if (closer == p->limit)
		return fail(p, FAULT_CUT_SHORT, closer);
	if (closer != name_end && !is_blank(p->text[name_end]))
		return fail(p, FAULT_INSTRUCTION, name_end);
	if (name_end == begin + 5 && (word | 0x202020) == WORD3('x', 'm', 'l'))
	{
		if (word != WORD3('x', 'm', 'l'))
			return begin < p->body ? closer + 2 : fail(p, FAULT_INSTRUCTION, begin);
		if (p->top != NONE)
			return fail(p, FAULT_DECLARATION_PLACE, begin);
		leave_pending(p, begin);
	}
	return add_aside(p, begin, name_end, skip_blanks(p->text, name_end, closer), closer + 2);
}

/* Adjacent CDATA sections make one text node, as they do in libxml2. */
INLINE u32
parse_cdata(TagParser *p, u32 begin, bool wants_text)
{
	bool joins = wants_text && !follows_cdata_closer(p->text, begin);
	u32 first_end = FAILED;
	u32 end = begin;

	do
	{
		u32 closer = find_cdata_closer(p->text, end + CDATA_OPENER_LENGTH, p->limit);

		if (closer == p->limit)
			break;
		end = closer + 3;
		first_end = first_end == FAILED ? end : first_end;
	} while (joins && end < p->limit && looking_at(p->text, end, "<![CDATA["));
	if (first_end == FAILED)
		return fail(p, FAULT_CUT_SHORT, p->limit);
	if (joins)
		add_leaf(p, begin, end, NODE_TEXT);
	return first_end;
}

INLINE u32
parse_markup(TagParser *p, u32 begin, bool wants_text)
{
	u8 kind = begin + 1 < p->limit ? p->text[begin + 1] : 0;

	if (kind == '/')
		return parse_end_tag(p, begin);
	if (LIKELY(kind != '!' && kind != '?'))
		return parse_start_tag(p, begin);
	if (kind == '?')
		return parse_instruction(p, begin);
	if (begin + 4 <= p->limit && looking_at(p->text, begin, "<!--"))
	{
		u32 dashes = find_pair(p->text, begin + 4, p->limit, '-', '-');

		if (dashes + 2 >= p->limit)
			return fail(p, FAULT_CUT_SHORT, p->limit);
		return p->text[dashes + 2] == '>' ? add_aside(p, begin, begin + 1, begin + 4, dashes + 3)
										  : fail(p, FAULT_COMMENT, dashes);
	}

	/* If more markup follows, the limit may be just the window's end. */
	if (begin + CDATA_OPENER_LENGTH > p->limit)
		return next_open(p->bits, begin + 1, p->limit) < p->limit
				   ? fail(p, FAULT_TAG, begin)
				   : fail(p, FAULT_CUT_SHORT, p->limit);
	if (looking_at(p->text, begin, "<![CDATA["))
		return parse_cdata(p, begin, wants_text);
	return fail(p, looking_at(p->text, begin, "<!DOCTYPE") ? FAULT_DOCTYPE : FAULT_TAG, begin);
}

#endif
