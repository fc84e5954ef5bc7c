/* What elements look like. */
#include "postgres.h"

#include "access/htup_details.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "api/suggest/outline.h"

#define XSI_NAMESPACE "http://www.w3.org/2001/XMLSchema-instance"

typedef struct Visit
{
	int64 top; /* counts the calls for one top */
	StringInfoData text;
} Visit;

Outline *
outline_child(const Outline *outline, const char *step)
{
	ListCell *cell;

	foreach (cell, outline->children)
		if (strcmp(((Outline *) lfirst(cell))->step, step) == 0)
			return lfirst(cell);
	return NULL;
}

char *
outline_path(const Outline *outline)
{
	check_stack_depth();
	if (outline->parent->parent == NULL)
		return outline->step;
	return psprintf("%s/%s", outline_path(outline->parent), outline->step);
}

/* Counts an element or an attribute under its parent's outline. Returns its own, or NULL. */
static Outline *
enter(Visit *visit, Outline *parent, const xmlNode *node)
{
	bool is_attribute = node->type == XML_ATTRIBUTE_NODE;
	bool has_prefix = node->ns != NULL && node->ns->prefix != NULL;

	resetStringInfo(&visit->text);
	appendStringInfo(&visit->text, "%s%s%s%s", is_attribute ? "@" : "",
					 has_prefix ? (const char *) node->ns->prefix : "", has_prefix ? ":" : "",
					 (const char *) node->name);

	Outline *outline = outline_child(parent, visit->text.data);

	if (outline == NULL && list_length(parent->children) >= MaxHeapAttributeNumber)
	{
		parent->is_too_diverse = true;
		return NULL;
	}
	if (outline == NULL)
	{
		outline = palloc0(sizeof(Outline));
		outline->parent = parent;
		outline->step = pstrdup(visit->text.data);
		outline->name = pstrdup((const char *) node->name);
		outline->is_attribute = is_attribute;
		parent->children = lappend(parent->children, outline);
	}
	outline->repeats |= outline->last_parent == node->parent;
	outline->repeats_in_top |= outline->last_top == visit->top;
	outline->last_parent = node->parent;
	outline->last_top = visit->top;
	return outline;
}

static void
add_text(Visit *visit, Outline *outline, const xmlNode *first)
{
	resetStringInfo(&visit->text);
	for (const xmlNode *node = first; node != NULL; node = node->next)
		if (node->type == XML_TEXT_NODE)
			appendStringInfoString(&visit->text, (const char *) node->content);
		else if (node->type == XML_ENTITY_REF_NODE)
			appendStringInfoChar(&visit->text, '&');
	outline->guess = guess_add(outline->guess, visit->text.data, &plain_numbers);
	outline->has_text = outline->guess != GUESS_NOTHING;
}

/* Of XML Schema's own attributes, only xsi:type says something about the data. */
static bool
is_data(const xmlAttr *attribute)
{
	return attribute->ns == NULL || !xmlStrEqual(attribute->ns->href, BAD_CAST XSI_NAMESPACE) ||
		   xmlStrEqual(attribute->name, BAD_CAST "type");
}

/* Returns the node's weight. */
static int64
add_node(Visit *visit, Outline *outline, xmlNode *node)
{
	int64 weight = 1;
	Outline *inner;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	add_text(visit, outline, node->children);
	if (node->type == XML_ELEMENT_NODE)
		for (xmlAttr *attribute = node->properties; attribute != NULL; attribute = attribute->next)
			if (is_data(attribute) &&
				(inner = enter(visit, outline, (xmlNode *) attribute)) != NULL)
				weight += add_node(visit, inner, (xmlNode *) attribute);
	for (xmlNode *child = node->children; child != NULL; child = child->next)
	{
		if (child->type != XML_ELEMENT_NODE)
			continue;
		outline->has_elements = true;
		if ((inner = enter(visit, outline, child)) != NULL)
			weight += add_node(visit, inner, child);
	}
	outline->count++;
	outline->weight += weight;
	return weight;
}

void
outline_add(Outline *top, xmlNode *node)
{
	Visit visit = {.top = top->count + 1};

	initStringInfo(&visit.text);
	(void) add_node(&visit, top, node);
	pfree(visit.text.data);
}
