/*
 * Evaluates paths with libxml2.
 *
 * The library is shared with PostgreSQL, which may be in the middle of XMLTABLE with a handler of
 * its own. Ours is in place only around calls during which no error can be raised, and all that the
 * library allocates hangs from the Evaluator, where a reset callback finds it.
 */
#include "postgres.h"

#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <libxml/xpathInternals.h>
#include <math.h>

#include "miscadmin.h"
#include "utils/xml.h"

#include "format/xml/evaluator.h"
#include "format/xml/library.h"

/* What the sizes of a text and of what is sought in it may multiply to, or those of two sets. */
#define MAX_SEARCH_COST ((uint64) 1 << 28)

/* An operator may read the text of every element, and so each byte once for each level. */
#define MAX_NESTED_BYTES (32 * 1024 * 1024)

#define MAX_PIECE_BYTES ((size_t) 8 * 1024 * 1024)

#define XSI_NAMESPACE "http://www.w3.org/2001/XMLSchema-instance"

struct Evaluator
{
	const XmlProgram *program;
	MemoryContextCallback cleanup;
	Problem problem;
	const FullPath *path; /* being evaluated */
	const char *excess;   /* what it has asked too much of, or NULL */
	size_t piece_bytes;   /* of arguments that wait for concat() */

	/* The library's. Any may be NULL. */
	xmlXPathContext *context;
	xmlXPathCompExpr **compiled; /* by label */
	uint32 label_count;
	xmlDoc *document;
	xmlNode *row;
	xmlXPathObject *result;
	xmlChar *string;
};

/* A name as the file has it. libxml2 leaves a prefix that is not declared in the local name. */
typedef struct WrittenName
{
	const char *prefix;
	size_t prefix_length;
	const char *local;
	const char *uri; /* NULL if the prefix is not declared */
} WrittenName;

static WrittenName
name_of(const xmlNode *node)
{
	if (node->type == XML_NAMESPACE_DECL)
	{
		const xmlChar *prefix = ((const xmlNs *) node)->prefix;

		return (WrittenName){"", 0, prefix != NULL ? (const char *) prefix : "", ""};
	}

	const char *name = (const char *) node->name;
	const char *colon = strchr(name, ':');

	if (node->ns != NULL)
	{
		const char *prefix = node->ns->prefix != NULL ? (const char *) node->ns->prefix : "";

		return (WrittenName){prefix, strlen(prefix), name, (const char *) node->ns->href};
	}
	if (colon != NULL && colon > name && colon[1] != '\0')
		return (WrittenName){name, colon - name, colon + 1, NULL};
	return (WrittenName){"", 0, name, ""};
}

static bool
has_prefix(WrittenName name, const char *prefix)
{
	return name.prefix_length == strlen(prefix) &&
		   strncmp(name.prefix, prefix, name.prefix_length) == 0;
}

/* The same rules as has_name() in the kernels. */
static bool
has_name(xmlNode *node, const NameTest *test)
{
	WrittenName name = name_of(node);

	if (test->local != NULL && strcmp(name.local, test->local) != 0)
		return false;
	if (test->uri != NULL)
		return name.uri != NULL && strcmp(name.uri, test->uri) == 0;
	if (test->prefix != NULL)
		return has_prefix(name, test->prefix);
	if (test->local == NULL || name.prefix_length == 0)
		return true;

	const xmlNs *by_default =
		node->type == XML_ELEMENT_NODE ? xmlSearchNs(node->doc, node, NULL) : NULL;

	return by_default != NULL && xmlStrEqual(by_default->href, BAD_CAST name.uri);
}

static bool
may_go_on(xmlXPathParserContext *parser)
{
	const Evaluator *e = parser->context->userData;

	if (parser->error == XPATH_EXPRESSION_OK && (e->excess != NULL || library_should_stop()))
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
	Evaluator *e = parser->context->userData;
	xmlChar *piece = xmlXPathPopString(parser);

	e->piece_bytes += xmlStrlen(piece);
	if (e->piece_bytes > MAX_PIECE_BYTES)
		e->excess = "the length of what concat() joins";
	xmlXPathReturnString(parser, piece);
	(void) may_go_on(parser);
}

static void
call_concat(xmlXPathParserContext *parser, int count)
{
	Evaluator *e = parser->context->userData;

	for (; count > 1 && may_go_on(parser); count--)
		xmlXPathConcatFunction(parser, 2);
	if (may_go_on(parser))
		e->piece_bytes -= xmlStrlen(parser->value->stringval);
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
	Evaluator *e = parser->context->userData;
	const xmlNodeSet *right = set_on_stack(parser, 0);
	const xmlNodeSet *left = set_on_stack(parser, 1);

	if (left != NULL && right != NULL &&
		left->nodeNr * text_size(parser, right) + text_size(parser, left) > MAX_SEARCH_COST)
		e->excess = "the size of two sets that are compared";
	(void) may_go_on(parser);
}

static void
call_is_named(xmlXPathParserContext *parser, int count)
{
	const Evaluator *e = parser->context->userData;
	int number = (int) xmlXPathPopNumber(parser);

	if (may_go_on(parser))
		xmlXPathReturnBoolean(parser, number < 0 ||
										  has_name(parser->context->node, &e->path->names[number]));
}

/* Calls one of the library's functions whose first two arguments are a text and what is sought. */
static void
call_bounded(xmlXPathParserContext *parser, int count, xmlXPathFunction function)
{
	Evaluator *e = parser->context->userData;
	xmlChar *strings[3] = {0};

	for (int i = count - 1; i >= 0; i--)
		strings[i] = xmlXPathPopString(parser);

	/* translate() looks each character up in both of its lists. */
	if ((uint64) xmlStrlen(strings[0]) * (xmlStrlen(strings[1]) + xmlStrlen(strings[2])) >
		MAX_SEARCH_COST)
		e->excess = "the length of a text and of what is sought in it";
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

static void
set_string(Evaluator *e, xmlChar *string)
{
	if (e->string != NULL)
		xmlFree(e->string);
	e->string = string;
}

/* A result may point into the document. */
static void
forget_row(Evaluator *e)
{
	set_string(e, NULL);
	xmlXPathFreeObject(e->result);
	xmlFreeDoc(e->document);
	e->result = NULL;
	e->document = NULL;
}

static void
clean_up(void *argument)
{
	Evaluator *e = argument;

	forget_row(e);
	for (uint32 i = 0; i < e->label_count; i++)
		xmlXPathFreeCompExpr(e->compiled[i]);
	xmlXPathFreeContext(e->context);
}

static void
check_memory(bool had_enough)
{
	if (!had_enough)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
				errdetail("Failed while libxml2 evaluated a path."));
}

Evaluator *
evaluator_create(const XmlProgram *program)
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
	Evaluator *e = palloc0(sizeof(Evaluator));

	e->program = program;
	e->label_count = program->column_count + program->layout.table_count;
	e->compiled = palloc0(e->label_count * sizeof(xmlXPathCompExpr *));
	e->cleanup = (MemoryContextCallback){.func = clean_up, .arg = e};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &e->cleanup);

	LibraryHandler saved = library_enter();
	bool is_ready = (e->context = xmlXPathNewContext(NULL)) != NULL;

	for (size_t i = 0; i < lengthof(functions) && is_ready; i++)
		is_ready =
			xmlXPathRegisterFunc(e->context, BAD_CAST functions[i].name, functions[i].call) == 0;
	library_leave(saved);
	check_memory(is_ready);
	e->context->userData = e;
	return e;
}

Problem
evaluator_problem(const Evaluator *e)
{
	return e->problem;
}

static bool
fail_past_limit(Evaluator *e, const char *what, int limit)
{
	e->problem = problem_make(
		ERRCODE_PROGRAM_LIMIT_EXCEEDED,
		psprintf("a row has more than %d %s, the limit for a path that libxml2 evaluates", limit,
				 what),
		"Choose smaller rows, or paths that the kernels run.");
	return false;
}

/* The node after this one in document order, or NULL. *depth follows it. */
static const xmlNode *
next_node(const xmlNode *node, int *depth)
{
	if (node->type == XML_ELEMENT_NODE && node->children != NULL)
	{
		++*depth;
		return node->children;
	}
	for (; *depth > 1 && node->next == NULL; --*depth)
		node = node->parent;
	return node->next;
}

static bool
is_within_limits(Evaluator *e)
{
	int depth = 1;
	int count = 0;
	uint64 nested_bytes = 0;

	for (const xmlNode *node = e->document->children; node != NULL; node = next_node(node, &depth))
	{
		count++;
		if (node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE)
			nested_bytes += (uint64) xmlStrlen(node->content) * depth;
		if (node->type != XML_ELEMENT_NODE)
			continue;
		for (const xmlAttr *attribute = node->properties; attribute != NULL;
			 attribute = attribute->next)
			count++;
		for (const xmlNs *declaration = node->nsDef; declaration != NULL;
			 declaration = declaration->next)
			count++;
		if (depth > MAX_EVALUATED_DEPTH)
			return fail_past_limit(e, "levels of elements", MAX_EVALUATED_DEPTH);
	}
	if (nested_bytes > MAX_NESTED_BYTES)
		return fail_past_limit(e, "bytes of text, counted at each level", MAX_NESTED_BYTES);
	return count <= MAX_EVALUATED_NODES || fail_past_limit(e, "nodes", MAX_EVALUATED_NODES);
}

static bool
is_written_as(WrittenName name, const char *text)
{
	size_t length = name.prefix_length;

	if (length > 0 && (strncmp(text, name.prefix, length) != 0 || text[length] != ':'))
		return false;
	return strcmp(text + length + (length > 0), name.local) == 0;
}

/* Each ancestor has just one child. NULL if the library has made no node of the row. */
static xmlNode *
find_row(xmlDoc *document, const RowDocument *row)
{
	xmlNode *node = (xmlNode *) document;

	for (uint32 depth = 0; depth < row->depth && node != NULL; depth++)
		node = node->children;
	if (row->attribute == NULL || node == NULL)
		return node;
	node = (xmlNode *) node->properties;
	while (node != NULL && !is_written_as(name_of(node), row->attribute))
		node = node->next;
	return node;
}

bool
evaluator_open(Evaluator *e, const RowDocument *row)
{
	forget_row(e);
	if (row->text.len > MAX_EVALUATED_BYTES)
		return fail_past_limit(e, "bytes", MAX_EVALUATED_BYTES);

	/* The text is well-formed and has no DOCTYPE, so there is nothing to expand or to open. */
	LibraryHandler saved = library_enter();

	e->document = xmlReadMemory(row->text.data, row->text.len, NULL, "UTF-8",
								XML_PARSE_NONET | XML_PARSE_COMPACT);
	library_leave(saved);
	if (e->document == NULL || (e->row = find_row(e->document, row)) == NULL)
	{
		e->problem = problem_make(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
								  psprintf("a row exceeds a limit of libxml2, which evaluates a "
										   "path, such as %d levels of elements",
										   MAX_EVALUATED_DEPTH),
								  "Choose smaller rows, or paths that the kernels run.");
		return false;
	}
	return is_within_limits(e);
}

/* Sets the result, or else the problem. */
static bool
evaluate(Evaluator *e, uint32 label)
{
	const char *path = e->program->labels[label].path;
	LibraryHandler saved = library_enter();

	e->path = e->program->labels[label].full_path;
	e->excess = NULL;
	e->piece_bytes = 0;
	e->context->doc = e->document;
	e->context->node = e->row;
	e->context->contextSize = e->context->proximityPosition = 1;
	e->context->depth = 0;
	xmlXPathFreeObject(e->result);
	if (e->compiled[label] == NULL)
		e->compiled[label] = xmlXPathCtxtCompile(e->context, BAD_CAST e->path->expression);
	e->result =
		e->compiled[label] != NULL ? xmlXPathCompiledEval(e->compiled[label], e->context) : NULL;
	library_leave(saved);
	CHECK_FOR_INTERRUPTS();
	if (e->result == NULL)
		e->problem = problem_make(
			ERRCODE_PROGRAM_LIMIT_EXCEEDED,
			e->excess != NULL ? psprintf("path \"%s\" exceeds the limit on %s", path, e->excess)
							  : psprintf("path \"%s\" exceeds a limit of libxml2", path),
			NULL);
	return e->result != NULL;
}

bool
evaluator_filter(Evaluator *e, uint32 table, bool *passes)
{
	if (!evaluate(e, e->program->column_count + table))
		return false;
	*passes = e->result->boolval;
	return true;
}

/* The string lasts until the next is kept. */
static const char *
keep_string(Evaluator *e, xmlChar *string)
{
	set_string(e, string);
	check_memory(string != NULL);
	return (const char *) string;
}

static bool
is_nil(const xmlNode *node)
{
	for (const xmlAttr *a = node->type == XML_ELEMENT_NODE ? node->properties : NULL; a != NULL;
		 a = a->next)
	{
		WrittenName name = name_of((const xmlNode *) a);

		if (strcmp(name.local, "nil") != 0 || a->children == NULL ||
			!(name.uri != NULL ? strcmp(name.uri, XSI_NAMESPACE) == 0 : has_prefix(name, "xsi")))
			continue;

		const char *value = (const char *) a->children->content;

		value += strspn(value, " ");

		size_t length = *value == '1' ? 1 : strncmp(value, "true", 4) == 0 ? 4 : 0;

		return length > 0 && value[length + strspn(value + length, " ")] == '\0';
	}
	return false;
}

/* A copy takes the declarations that it needs from the ancestors. */
static xmlChar *
markup_of(xmlNode *node)
{
	LibraryHandler saved = library_enter();
	xmlDoc *document = node->doc;
	xmlNode *copy =
		xmlDocCopyNode(node->type == XML_DOCUMENT_NODE ? node->children : node, document, 1);
	xmlBuffer *buffer = xmlBufferCreate();
	xmlChar *markup = NULL;

	if (copy != NULL && buffer != NULL && xmlNodeDump(buffer, document, copy, 0, 0) >= 0)
		markup = xmlStrdup(xmlBufferContent(buffer));
	xmlBufferFree(buffer);
	xmlFreeNode(copy);
	library_leave(saved);
	return markup;
}

static const char *
as_column_takes_it(const XmlColumn *column, const char *text)
{
	return column->is_xml ? escape_xml(text) : text;
}

/* NULL for xsi:nil. */
static const char *
node_text(Evaluator *e, const XmlColumn *column, xmlNode *node)
{
	bool is_markup = node->type == XML_ELEMENT_NODE || node->type == XML_DOCUMENT_NODE ||
					 node->type == XML_COMMENT_NODE || node->type == XML_PI_NODE;

	CHECK_FOR_INTERRUPTS();
	if (is_nil(node))
		return NULL;
	if (column->is_xml && is_markup)
		return keep_string(e, markup_of(node));
	return as_column_takes_it(column, keep_string(e, xmlXPathCastNodeToString(node)));
}

/* libxml2 writes large whole numbers with an exponent, which integer types refuse. */
static const char *
scalar_text(Evaluator *e, const XmlColumn *column)
{
	xmlXPathObject *result = e->result;
	bool is_number_column = !column->operand.as_word;

	if (is_number_column && result->type == XPATH_BOOLEAN)
		return result->boolval ? "1" : "0";
	if (is_number_column && result->type == XPATH_NUMBER && fabs(result->floatval) >= 1 &&
		fabs(result->floatval) < 0x1p63 && result->floatval == floor(result->floatval))
		return psprintf("%.0f", result->floatval);
	return as_column_takes_it(column, keep_string(e, xmlXPathCastToString(result)));
}

/* Appends an element of an array literal, after the opening brace or the delimiter. */
static void
append_element(StringInfo out, const XmlColumn *column, const char *text, bool is_first)
{
	appendStringInfoChar(out, is_first ? '{' : (char) column->delimiter);
	if (text == NULL || (!column->keeps_blanks && text[strspn(text, " \t\r\n")] == '\0'))
	{
		appendStringInfoString(out, "NULL");
		return;
	}
	appendStringInfoChar(out, '"');
	for (; *text != '\0'; text++)
	{
		if (*text == '"' || *text == '\\')
			appendStringInfoCharMacro(out, '\\');
		appendStringInfoCharMacro(out, *text);
	}
	appendStringInfoChar(out, '"');
}

static bool
has_parts(xmlNode *node)
{
	return node->type == XML_DOCUMENT_NODE ||
		   (node->type == XML_ELEMENT_NODE && !is_nil(node) &&
			(node->properties != NULL || xmlFirstElementChild(node) != NULL));
}

Evaluation
evaluator_column(Evaluator *e, uint32 number, StringInfo out)
{
	const XmlColumn *column = &e->program->columns[number];

	if (!evaluate(e, number))
		return EVALUATION_FAILED;

	bool has_nodes = e->result->type == XPATH_NODESET;
	int count = has_nodes ? xmlXPathNodeSetGetLength(e->result->nodesetval) : 1;

	if (count == 0 || (count > 1 && !column->is_array))
		return count == 0 ? EVALUATED_NOTHING : EVALUATED_SEVERAL;
	for (int i = 0; i < count; i++)
	{
		xmlNode *node = has_nodes ? e->result->nodesetval->nodeTab[i] : NULL;

		if (has_nodes && column->is_json && has_parts(node))
		{
			e->problem = problem_make(ERRCODE_FEATURE_NOT_SUPPORTED,
									  psprintf("column \"%s\" cannot take an element as JSON from "
											   "a path that libxml2 evaluates",
											   e->program->labels[number].column),
									  "Make the column xml, or use a path that the kernels run.");
			return EVALUATION_FAILED;
		}

		const char *text = has_nodes ? node_text(e, column, node) : scalar_text(e, column);

		if (column->is_array)
			append_element(out, column, text, i == 0);
		else if (text == NULL)
			return EVALUATED_NIL;
		else
			appendStringInfoString(out, text);
	}
	if (column->is_array)
		appendStringInfoChar(out, '}');
	return EVALUATED_TEXT;
}
