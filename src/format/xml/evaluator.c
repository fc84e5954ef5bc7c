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
#include "format/xml/node_names.h"
#include "format/xml/path_functions.h"

/* An operator may read the text of every element, and so each byte once for each level. */
#define MAX_NESTED_BYTES (32 * 1024 * 1024)

struct Evaluator
{
	const XmlProgram *program;
	MemoryContextCallback cleanup;
	Problem problem;
	PathCall call;

	/* The library's. Any may be NULL. */
	xmlXPathContext *context;
	xmlXPathCompExpr **compiled; /* by label */
	uint32 label_count;
	xmlDoc *document;
	xmlNode *row;
	xmlXPathObject *result;
	xmlChar *string;
};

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
	Evaluator *e = palloc0(sizeof(Evaluator));

	e->program = program;
	e->label_count = program->column_count + program->layout.table_count;
	e->compiled = palloc0(e->label_count * sizeof(xmlXPathCompExpr *));
	e->cleanup = (MemoryContextCallback){.func = clean_up, .arg = e};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &e->cleanup);

	LibraryHandler saved = library_enter();
	bool is_ready = (e->context = xmlXPathNewContext(NULL)) != NULL &&
					path_functions_register(e->context, &e->call);

	library_leave(saved);
	check_memory(is_ready);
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
	while (node != NULL && !node_is_written_as(node, row->attribute))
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

	e->call = (PathCall){.path = e->program->labels[label].full_path};
	e->context->doc = e->document;
	e->context->node = e->row;
	e->context->contextSize = e->context->proximityPosition = 1;
	e->context->depth = 0;
	xmlXPathFreeObject(e->result);
	if (e->compiled[label] == NULL)
		e->compiled[label] = xmlXPathCtxtCompile(e->context, BAD_CAST e->call.path->expression);
	e->result =
		e->compiled[label] != NULL ? xmlXPathCompiledEval(e->compiled[label], e->context) : NULL;
	library_leave(saved);
	CHECK_FOR_INTERRUPTS();
	if (e->result == NULL)
		e->problem =
			problem_make(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
						 e->call.excess != NULL
							 ? psprintf("path \"%s\" exceeds the limit on %s", path, e->call.excess)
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
	if (node_is_nil(node))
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
		   (node->type == XML_ELEMENT_NODE && !node_is_nil(node) &&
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
