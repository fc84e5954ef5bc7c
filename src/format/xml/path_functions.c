/* The functions that full_xpath.c puts into a path, which bound its cost and notice a cancel. */
#include "postgres.h"

#include <libxml/xpathInternals.h>

#include "format/xml/library.h"
#include "format/xml/node_names.h"
#include "format/xml/path_functions.h"

/* What the sizes of a text and of what is sought in it may multiply to, or those of two sets. */
#define MAX_SEARCH_COST ((uint64) 1 << 28)

#define MAX_PIECE_BYTES ((size_t) 8 * 1024 * 1024)

static bool
may_go_on(xmlXPathParserContext *parser)
{
	const PathCall *call = parser->context->userData;

	if (parser->error == XPATH_EXPRESSION_OK && (call->excess != NULL || library_should_stop()))
		xmlXPathErr(parser, XPATH_EXPR_ERROR);
	return parser->error == XPATH_EXPRESSION_OK;
}

static void
call_check(xmlXPathParserContext *parser, int count)
{
	(void) may_go_on(parser);
}

static void
call_piece(xmlXPathParserContext *parser, int count)
{
	PathCall *call = parser->context->userData;
	xmlChar *piece = xmlXPathPopString(parser);

	call->piece_bytes += xmlStrlen(piece);
	if (call->piece_bytes > MAX_PIECE_BYTES)
		call->excess = "the length of what concat() joins";
	xmlXPathReturnString(parser, piece);
	(void) may_go_on(parser);
}

static void
call_concat(xmlXPathParserContext *parser, int count)
{
	PathCall *call = parser->context->userData;

	for (; count > 1 && may_go_on(parser); count--)
		xmlXPathConcatFunction(parser, 2);
	if (may_go_on(parser))
		call->piece_bytes -= xmlStrlen(parser->value->stringval);
}

/* Counts no further than MAX_SEARCH_COST. An empty text takes time to compare too. */
static uint64
text_size(xmlXPathParserContext *parser, const xmlNodeSet *set)
{
	uint64 size = 0;

	for (int i = 0; i < set->nodeNr && size <= MAX_SEARCH_COST && may_go_on(parser); i++)
	{
		xmlChar *text = xmlXPathCastNodeToString(set->nodeTab[i]);

		size += xmlStrlen(text) + 2;
		xmlFree(text);
	}
	return size;
}

static const xmlNodeSet *
set_on_stack(const xmlXPathParserContext *parser, int depth)
{
	const xmlXPathObject *value =
		parser->valueNr > depth ? parser->valueTab[parser->valueNr - 1 - depth] : NULL;

	return value != NULL && value->type == XPATH_NODESET ? value->nodesetval : NULL;
}

/* Each node of one set may be compared with all the text of the other, which lies below it. */
static void
call_compared(xmlXPathParserContext *parser, int count)
{
	PathCall *call = parser->context->userData;
	const xmlNodeSet *right = set_on_stack(parser, 0);
	const xmlNodeSet *left = set_on_stack(parser, 1);

	if (left != NULL && right != NULL &&
		left->nodeNr * text_size(parser, right) + text_size(parser, left) > MAX_SEARCH_COST)
		call->excess = "the size of two sets that are compared";
	(void) may_go_on(parser);
}

static void
call_is_named(xmlXPathParserContext *parser, int count)
{
	const PathCall *call = parser->context->userData;
	int number = (int) xmlXPathPopNumber(parser);

	if (may_go_on(parser))
		xmlXPathReturnBoolean(
			parser, number < 0 || node_has_name(parser->context->node, &call->path->names[number]));
}

/* Calls one of the library's functions whose first two arguments are a text and what is sought. */
static void
call_bounded(xmlXPathParserContext *parser, int count, xmlXPathFunction function)
{
	PathCall *call = parser->context->userData;
	xmlChar *strings[3] = {0};

	for (int i = count - 1; i >= 0; i--)
		strings[i] = xmlXPathPopString(parser);

	/* translate() looks each character up in both of its lists. */
	if ((uint64) xmlStrlen(strings[0]) * (xmlStrlen(strings[1]) + xmlStrlen(strings[2])) >
		MAX_SEARCH_COST)
		call->excess = "the length of a text and of what is sought in it";
	for (int i = 0; i < count; i++)
		xmlXPathReturnString(parser, strings[i]);
	if (may_go_on(parser))
		function(parser, count);
}

static void
call_contains(xmlXPathParserContext *parser, int count)
{
	call_bounded(parser, count, xmlXPathContainsFunction);
}

static void
call_substring_before(xmlXPathParserContext *parser, int count)
{
	call_bounded(parser, count, xmlXPathSubstringBeforeFunction);
}

static void
call_substring_after(xmlXPathParserContext *parser, int count)
{
	call_bounded(parser, count, xmlXPathSubstringAfterFunction);
}

static void
call_translate(xmlXPathParserContext *parser, int count)
{
	call_bounded(parser, count, xmlXPathTranslateFunction);
}

bool
path_functions_register(xmlXPathContext *context, PathCall *call)
{
	static const struct
	{
		const char *name;
		xmlXPathFunction call;
	} functions[] = {
		{NAME_FUNCTION, call_is_named},
		{CHECK_FUNCTION, call_check},
		{PIECE_FUNCTION, call_piece},
		{COMPARED_FUNCTION, call_compared},
		{BOUNDED_PREFIX "concat", call_concat},
		{BOUNDED_PREFIX "contains", call_contains},
		{BOUNDED_PREFIX "substring-before", call_substring_before},
		{BOUNDED_PREFIX "substring-after", call_substring_after},
		{BOUNDED_PREFIX "translate", call_translate},
	};

	context->userData = call;
	for (size_t i = 0; i < lengthof(functions); i++)
		if (xmlXPathRegisterFunc(context, BAD_CAST functions[i].name, functions[i].call) != 0)
			return false;
	return true;
}
