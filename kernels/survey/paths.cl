/*
 * Surveys the paths in an indexed window of XML.
 *
 *   survey_hold      keeps the cut from parting a value from its start tag
 *   survey_names     hashes the name of each element and attribute
 *   survey_paths     counts them by path, and lists their values for values.cl
 *   survey_siblings  finishes the counts of children that several work-items shared
 *   survey_describe  says where each path's first name stands
 *
 * `names`, `cells` and `owners` have an entry for each node, and then for each attribute.
 */
#include "kernels/survey/tally.h"

/* The key of whatever lies within a folded element. */
#define HIDDEN 0

#define MAX_FIELD_NAME 200

INLINE bool
has_child_element(GLOBAL const XmlNode *nodes, u32 element)
{
	for (u32 i = element + 1; i < nodes[element].end; i++)
		if (nodes[i].flags & NODE_ELEMENT)
			return true;
	return false;
}

ITEM_KERNEL void
survey_hold(u32 only, GLOBAL const XmlNode *nodes, GLOBAL XmlStatus *status, XmlView view)
{
	u32 node = view.node_count - 1 - only;

	while (node != NONE && nodes[node].close != NONE)
		node = nodes[node].parent;
	if (node != NONE && nodes[node].begin >= view.body && !has_child_element(nodes, node))
		status->hold = nodes[node].begin;
}

ITEM_KERNEL void
survey_names(u32 number, TREE_PARAMETERS, GLOBAL u64 *names, SurveyPlan plan)
{
	Tree t = TREE_FROM_PARAMETERS;
	u32 first = number * plan.run;
	Scope scope;

	scope.seed = plan.seed;
	scope_enter(&t, &scope, nodes[first].parent);
	for (u32 node = first; node < MIN(first + plan.run, plan.node_limit); node++)
	{
		XmlNode n = nodes[node];

		PREFETCH(&nodes[node], PREFETCH_AHEAD);
		PREFETCH(text + n.begin, PREFETCH_AHEAD);
		if (!(n.flags & NODE_ELEMENT))
			continue;
		if (UNLIKELY((n.flags & NODE_DECLARES) ||
					 (scope.element != NONE && nodes[scope.element].end <= node)))
			scope_enter(&t, &scope, node);
		names[node] = n.flags & NODE_PREFIXED ? hash_prefixed(&t, &scope, node)
											  : hash_text(scope.by_default, text, n.begin + 1,
														  n.begin + 1 + n.name_length);
		for (u32 i = n.attributes; i < n.attributes + n.attribute_count; i++)
			names[view.node_count + i] =
				(attributes[i].flags & (NODE_PREFIXED | NODE_DECLARES)) == NODE_PREFIXED
					? hash_prefixed(&t, &scope, 2 * view.node_count + i)
					: hash_text(plan.seed, text, attributes[i].begin,
								attributes[i].begin + attributes[i].name_length);
	}
}

/* A work-item's way through its nodes. */
typedef struct Walk
{
	u64 keys[SURVEY_MAX_DEPTH + 1]; /* by depth: those of some elements */
	u32 elements[SURVEY_MAX_DEPTH + 1];
	GLOBAL const u8 *text;
	GLOBAL const XmlBits *bits;
	GLOBAL const XmlNode *nodes;
	GLOBAL const XmlAttribute *attributes;
	GLOBAL const u64 *names;
	GLOBAL const u64 *folded; /* keys, ascending */
	GLOBAL Cell *cells;
	GLOBAL u32 *owners;
	u32 node_count;
	u32 folded_count;
	u32 max_depth;
	u32 skips_deep;
	u32 body;
	u32 stop;
} Walk;

INLINE bool
is_folded(const Walk *w, u64 key)
{
	u32 low = 0;

	if (LIKELY(w->folded_count == 0))
		return false;
	for (u32 count = w->folded_count; count > 1; count -= count / 2)
		low += w->folded[low + count / 2] <= key ? count / 2 : 0;
	return w->folded[low] == key;
}

INLINE u64
key_below(const Walk *w, u64 parent, u64 name, u32 kind)
{
	if (UNLIKELY(parent == HIDDEN || is_folded(w, parent)))
		return HIDDEN;
	return hash_mix(hash_mix(parent, kind), name) | 0x100000001UL;
}

/* Makes the keys of an element and of those around it known. */
OUTLINE void
trace(Walk *w, u32 element)
{
	u32 depth = w->nodes[element].depth;
	u32 level = depth;

	for (; level > 0 && w->elements[level] != element; level--)
	{
		w->elements[level] = element;
		element = w->nodes[element].parent;
	}
	while (level++ < depth)
		w->keys[level] =
			key_below(w, w->keys[level - 1], w->names[w->elements[level]], PATH_ELEMENT);
}

INLINE Sighting
sight_element(Walk *w, u32 element)
{
	u32 parent = w->nodes[element].parent;
	u32 depth = w->nodes[element].depth;
	Sighting path = {HIDDEN, 0, w->names[element], PATH_ELEMENT, depth, element};

	if (UNLIKELY(depth > w->max_depth))
	{
		path.parent = w->names[parent];
		path.kind = PATH_DEEP;
		path.key = w->skips_deep ? HIDDEN : key_below(w, path.parent, path.name, PATH_DEEP);
		return path;
	}
	if (UNLIKELY(w->elements[depth - 1] != parent))
		trace(w, parent);
	path.parent = w->keys[depth - 1];
	path.key = w->keys[depth] = key_below(w, path.parent, path.name, PATH_ELEMENT);
	w->elements[depth] = element;
	return path;
}

/* Whether anything but blank space, comments and instructions stands before the next tag. */
OUTLINE bool
scan_for_text(GLOBAL const u8 *text, u32 at, u32 stop)
{
	while ((at = skip_blanks(text, at, stop)) < stop)
	{
		u32 code = 0;

		if (text[at] == '&')
		{
			u32 length = read_reference(text, at, &code);

			if (length == 0 || !is_blank(code))
				return true;
			at += length;
		}
		else if (text[at] != '<')
			return true;
		else if (text[at + 1] == '!' && text[at + 2] == '[')
		{
			u32 closer = find_cdata_closer(text, at + CDATA_OPENER_LENGTH, stop);

			if (skip_blanks(text, at + CDATA_OPENER_LENGTH, closer) < closer)
				return true;
			at = closer + 3;
		}
		else if (text[at + 1] == '!' || text[at + 1] == '?')
			at = skip_markup(text, at, stop);
		else
			break;
	}
	return false;
}

INLINE bool
text_follows(const Walk *w, u32 at)
{
	at = skip_blanks(w->text, at, w->stop);
	if (LIKELY(w->text[at] == '<' && w->text[at + 1] != '!' && w->text[at + 1] != '?'))
		return false;
	return scan_for_text(w->text, at, w->stop);
}

/*
 * The `name` of <field name="x">, or NONE. An element that is not called `field` may have only
 * declarations and xsi:nil beside it.
 */
INLINE u32
field_attribute(GLOBAL const u8 *text, GLOBAL const XmlAttribute *attributes,
				GLOBAL const XmlNode *element, bool *has_others)
{
	u32 found = NONE;

	for (u32 i = element->attributes; i < element->attributes + element->attribute_count; i++)
	{
		XmlAttribute a = attributes[i];

		if (found == NONE && a.name_length == 4 && (text[a.begin] | 0x20) == 'n' &&
			looking_at(text, a.begin + 1, "ame"))
			found = i;
		else if (!(a.flags & NODE_DECLARES) &&
				 !(a.name_length == 7 && looking_at(text, a.begin, "xsi:nil")))
		{
			if (element->name_length != 5 || !looking_at(text, element->begin + 1, "field"))
				return NONE;
			*has_others = true;
		}
	}
	return found;
}

/* Returns the slot that the element's value belongs to, which is `slot` unless it is a field. */
INLINE u32
count_field(Walk *w, Tallies *t, Sighting element, u32 slot)
{
	bool has_others = false;
	u32 i = field_attribute(w->text, w->attributes, &w->nodes[element.item], &has_others);

	if (LIKELY(i == NONE))
		return slot;

	XmlAttribute a = w->attributes[i];

	if (a.close - a.content - 1 >= MAX_FIELD_NAME || has_special(w->bits, a.content, a.close) ||
		is_folded(w, FIELDS_OF(element.key)))
		return slot;

	u64 name = hash_text(w->names[w->node_count + i], w->text, a.content, a.close);
	Sighting field = {key_below(w, element.key, name, PATH_FIELD),
					  element.key,
					  name,
					  PATH_FIELD,
					  element.depth,
					  2 * w->node_count + i};

	if (field.key == HIDDEN)
		return slot;

	Tally *tally = tally_for(t, field);

	tally->seen |= has_others ? SEEN_ATTRIBUTES : 0;
	tally_count(t, tally, w->nodes[element.item].parent);
	return tally->slot;
}

INLINE void
list_value(const Walk *w, u32 index, u32 slot, u32 begin, u32 end)
{
	Cell cell = {begin, MIN(end - begin, CELL_IN_SCRATCH - 1)};

	w->cells[index] = cell;
	w->owners[index] = slot;
}

/* Values are typed as they are spelled, so a CDATA section around one has to go. */
INLINE void
list_content(const Walk *w, u32 element, u32 slot)
{
	u32 begin = w->nodes[element].content;
	u32 end = w->nodes[element].close;

	if (UNLIKELY(w->text[begin] == '<') && end - begin >= CDATA_OPENER_LENGTH + 3 &&
		w->text[begin + 2] == '[' && follows_cdata_closer(w->text, end))
	{
		begin += CDATA_OPENER_LENGTH;
		end -= 3;
	}
	list_value(w, element, slot, begin, end);
}

INLINE void
count_attributes(Walk *w, Tallies *t, Sighting element)
{
	GLOBAL const XmlNode *n = &w->nodes[element.item];

	for (u32 i = n->attributes; i < n->attributes + n->attribute_count; i++)
	{
		XmlAttribute a = w->attributes[i];
		u64 name = w->names[w->node_count + i];
		Sighting path = {key_below(w, element.key, name, PATH_ATTRIBUTE),
						 element.key,
						 name,
						 PATH_ATTRIBUTE,
						 element.depth,
						 2 * w->node_count + i};

		if (UNLIKELY((a.flags & NODE_DECLARES) || path.key == HIDDEN))
			continue;
		tallies_make_room(t);

		Tally *tally = tally_for(t, path);

		tally->count++;
		list_value(w, w->node_count + i, tally->slot, a.content, a.close);
	}
}

/* The backend works out the size of an element that no one window holds. */
OUTLINE void
note_span(GLOBAL SurveyStatus *status, GLOBAL const XmlNode *n, bool is_new, u32 slot)
{
	if (is_new)
		ATOMIC_MAX(&status->new_depth, ~(u32) n->depth);
	if (n->depth > SURVEY_MAX_DEPTH)
		return;
	if (is_new)
		status->opens_at[n->depth] = n->begin;
	else if (n->close != NONE)
	{
		status->closes_at[n->depth] = n->close;
		status->closing_slot[n->depth] = slot;
	}
}

OUTLINE void
note_mixed_parent(Walk *w, Tallies *t, u32 parent)
{
	Sighting path = sight_element(w, parent);

	if (path.key != HIDDEN)
		tally_for(t, path)->seen |= SEEN_MIXED;
}

/*
 * An element of the prefix was counted in an earlier window, but text may stand in it or after it.
 */
INLINE void
count_element(Walk *w, Tallies *t, u32 element)
{
	GLOBAL const XmlNode *n = &w->nodes[element];
	Sighting path = sight_element(w, element);
	bool is_new = n->begin >= w->body;
	bool is_whole = is_new && n->close != NONE;

	tallies_make_room(t);
	if (n->close != NONE && n->parent != NONE && UNLIKELY(text_follows(w, node_after(w->text, n))))
		note_mixed_parent(w, t, n->parent);
	if (UNLIKELY(path.key == HIDDEN))
	{
		if (!is_whole)
			note_span(t->status, n, is_new, NONE);
		return;
	}

	Tally *tally = tally_for(t, path);

	if (LIKELY(is_whole))
		tally->largest = MAX(tally->largest, n->close - n->begin);
	else
		note_span(t->status, n, is_new, tally->slot);
	if (!is_whole || has_child_element(w->nodes, element))
		tally->seen |= SEEN_ELEMENTS | (text_follows(w, n->content) ? SEEN_MIXED : 0);
	else
		list_content(w, element,
					 n->attribute_count > 0 ? count_field(w, t, path, tally->slot) : tally->slot);
	if (UNLIKELY(!is_new))
		return;
	tally->seen |= n->flags & NODE_PREFIXED ? SEEN_PREFIXED : SEEN_UNPREFIXED;
	for (u32 i = 0; i < n->attribute_count && !(tally->seen & SEEN_ATTRIBUTES); i++)
		if (!(w->attributes[n->attributes + i].flags & NODE_DECLARES))
			tally->seen |= SEEN_ATTRIBUTES;
	tally_count(t, tally, n->parent);
	count_attributes(w, t, path);
}

/* `owners` begins as NONE, and receives the slot of each item that has a value. */
ITEM_KERNEL void
survey_paths(u32 number, GLOBAL const u8 *text, GLOBAL const XmlBits *bits,
			 GLOBAL const XmlNode *nodes, GLOBAL const XmlAttribute *attributes,
			 GLOBAL const u64 *names, GLOBAL const u64 *folded, GLOBAL PathSlot *paths,
			 GLOBAL SiblingSlot *siblings, GLOBAL SurveyStatus *status, GLOBAL Cell *cells,
			 GLOBAL u32 *owners, XmlView view, SurveyPlan plan)
{
	u32 first = number * plan.run;
	u32 end = MIN(first + plan.run, plan.node_limit);
	Walk w = {{DOCUMENT_KEY},
			  {0},
			  text,
			  bits,
			  nodes,
			  attributes,
			  names,
			  folded,
			  cells,
			  owners,
			  view.node_count,
			  plan.folded_count,
			  plan.max_depth,
			  plan.skips_deep,
			  view.body,
			  view.stop};
	Tallies t;

	for (u32 i = 0; i <= SURVEY_MAX_DEPTH; i++)
		w.elements[i] = NONE;
	for (u32 i = 0; i < TALLIES; i++)
		t.keys[i] = 0;
	t.nodes = nodes;
	t.paths = paths;
	t.siblings = siblings;
	t.status = status;
	t.path_mask = plan.path_mask;
	t.sibling_mask = plan.sibling_mask;
	t.max_depth = plan.max_depth;
	t.body = view.body;
	t.used = 0;
	t.since = first;
	for (t.now = first; t.now < end && nodes[t.now].begin < plan.bound; t.now++)
	{
		PREFETCH(&nodes[t.now], PREFETCH_AHEAD);
		PREFETCH(text + nodes[t.now].begin, PREFETCH_AHEAD);
		if (nodes[t.now].flags & NODE_ELEMENT)
			count_element(&w, &t, t.now);
	}
	tallies_flush(&t);
}

/* `open` has as many entries as `siblings`. */
ITEM_KERNEL void
survey_siblings(u32 number, GLOBAL const XmlNode *nodes, GLOBAL const SiblingSlot *siblings,
				GLOBAL PathSlot *paths, GLOBAL SurveyStatus *status, GLOBAL OpenSiblings *open,
				XmlView view)
{
	SiblingSlot shared = siblings[number];

	if (shared.count == 0)
		return;

	GLOBAL const XmlNode *parent = &nodes[shared.key[0] - 1];
	OpenSiblings record = {shared.key[1] - 1, shared.count, parent->depth,
						   parent->begin < view.body, parent->close == NONE};

	if (shared.count > 1)
		ATOMIC_MAX(&paths[record.slot].most, shared.count);
	if (record.began_earlier || record.is_open)
		open[ATOMIC_ADD(&status->open_count, 1)] = record;
}

ITEM_KERNEL void
survey_describe(u32 number, TREE_PARAMETERS, GLOBAL PathSlot *paths)
{
	GLOBAL PathSlot *slot = &paths[number];

	if (slot->first == 0)
		return;

	Tree t = TREE_FROM_PARAMETERS;
	u32 item = ~slot->first;
	Name name = name_of(&t, item);
	u32 declaration = is_node(&t, item) || name.local_begin != name.begin
						  ? binding_of(&t, node_of(&t, item), name.begin, prefix_length(name))
						  : NONE;

	if (slot->kind == PATH_FIELD)
	{
		name.begin = name.local_begin = attribute_of(&t, item)->content;
		name.end = attribute_of(&t, item)->close;
	}
	slot->name_begin = name.begin;
	slot->local_begin = name.local_begin;
	slot->name_end = name.end;
	if (declaration != NONE)
	{
		slot->uri_begin = attribute_of(&t, declaration)->content;
		slot->uri_end = attribute_of(&t, declaration)->close;
	}
}
