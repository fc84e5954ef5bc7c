/*
 * A sample of XML as libxml2's trees.
 *
 * The push parser builds a tree from text that stops anywhere. It loads nothing external and
 * expands no entity: the prolog filter has done that. Nothing here raises an error from inside it.
 */
#include "postgres.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <libxml/xpathInternals.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "api/suggest/trees.h"
#include "row/convert.h"

/* The parser copies what it is given, which is wasted past the end of a small document. */
#define PIECE_SIZE 4096

/* XPath's evaluation cannot be cancelled, so it is cut off after some seconds' work. */
#define MAX_XPATH_STEPS 100000000

#if LIBXML_VERSION >= 21200
typedef const xmlError LibraryError;
#else
typedef xmlError LibraryError;
#endif

static void
ignore_error(void *unused, LibraryError *error)
{
}

static void
release_selection(Trees *trees)
{
	xmlXPathFreeObject(trees->result);
	xmlXPathFreeContext(trees->context);
	trees->result = trees->context = NULL;
}

static void
release(void *argument)
{
	Trees *trees = argument;

	release_selection(trees);
	if (trees->parser != NULL)
	{
		xmlFreeDoc(trees->parser->myDoc);
		xmlFreeParserCtxt(trees->parser);
	}
	for (int i = 0; i < list_length(trees->documents); i++)
		xmlFreeDoc(list_nth(trees->documents, i));
}

/* Stops at the end of the root, since another document may follow it. */
static void
end_element(void *argument, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
	xmlParserCtxt *parser = argument;

	xmlSAX2EndElementNs(parser, name, prefix, uri);
	if (parser->node != NULL)
		return;
	*(long *) parser->_private = xmlByteConsumed(parser);
	xmlStopParser(parser);
}

static void
keep_fault(Trees *trees, const SampleDocument *document, uint32 at)
{
	const xmlError *error = xmlCtxtGetLastError(trees->parser);
	Location where = document->where;
	const char *message = error != NULL && error->message != NULL ? error->message : "";
	int size = pg_encoding_verifymbstr(PG_UTF8, message, (int) strcspn(message, "\n"));

	where.line += error != NULL ? error->line - 1 : 0;
	for (uint32 i = 0; i < at; i++)
		where.line += document->text[i] == '\n';
	trees->fault = psprintf("%s: %s", location_text(&where), clip_value(message, size));
}

/* Returns the offset after the root element, or 0 if the text stops or goes wrong before that. */
static uint32
parse_one(Trees *trees, const SampleDocument *document, uint32 begin)
{
	xmlParserCtxt *parser = trees->parser = xmlCreatePushParserCtxt(NULL, NULL, NULL, 0, NULL);
	long used = 0;

	if (parser == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	xmlCtxtUseOptions(parser, XML_PARSE_NONET | XML_PARSE_IGNORE_ENC | XML_PARSE_NOCDATA |
								  XML_PARSE_COMPACT);
	parser->_private = &used;
	parser->sax->serror = ignore_error;
	parser->sax->endElementNs = end_element;
	for (uint32 at = begin; at < document->size && used == 0 && parser->wellFormed;
		 at += PIECE_SIZE)
	{
		CHECK_FOR_INTERRUPTS();
		xmlParseChunk(parser, document->text + at, (int) Min(document->size - at, PIECE_SIZE),
					  document->is_whole && document->size - at <= PIECE_SIZE);
	}

	bool has_root = parser->myDoc != NULL && xmlDocGetRootElement(parser->myDoc) != NULL;

	/* Comments may follow the last root. */
	if (used == 0 && !parser->wellFormed && (has_root || begin == 0))
		keep_fault(trees, document, begin);
	if (has_root)
		trees->documents = lappend(trees->documents, parser->myDoc);
	else
		xmlFreeDoc(parser->myDoc);
	xmlFreeParserCtxt(parser);
	trees->parser = NULL;
	return used > 0 ? begin + used : 0;
}

Trees *
trees_parse(const Sample *sample)
{
	Trees *trees = palloc0(sizeof(Trees));
	int room = MAX_SAMPLE_DOCUMENTS;
	ListCell *cell;

	trees->cleanup = (MemoryContextCallback){.func = release, .arg = trees};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &trees->cleanup);
	trees->is_whole = sample->is_whole;
	xmlInitParser();
	foreach (cell, sample->documents)
	{
		const SampleDocument *document = lfirst(cell);
		uint32 at = 0;

		do
			at += strspn(document->text + at, " \t\r\n");
		while (at < document->size && trees->fault == NULL && room-- > 0 &&
			   (at = parse_one(trees, document, at)) > 0);
	}
	trees->is_whole &= room >= 0 && trees->fault == NULL;
	return trees;
}

static void
register_prefix(xmlXPathContext *context, const xmlNs *namespace)
{
	if (namespace != NULL && namespace->prefix != NULL)
		xmlXPathRegisterNs(context, namespace->prefix, namespace->href);
}

/*
 * In the readers' paths, a name without a prefix matches in the default namespace, and a prefix as
 * the file spells it.
 */
static void
adapt_names(xmlXPathContext *context, xmlNode *element)
{
	check_stack_depth();
	for (xmlNs *declared = element->nsDef; declared != NULL; declared = declared->next)
		register_prefix(context, declared);
	if (element->ns != NULL && element->ns->prefix == NULL)
		element->ns = NULL;
	for (xmlNode *child = xmlFirstElementChild(element); child != NULL;
		 child = xmlNextElementSibling(child))
		adapt_names(context, child);
}

static char *
utf8_of(const JsonbValue *string)
{
	char *text = pnstrdup(string->val.string.val, string->val.string.len);

	return pg_server_to_any(text, (int) strlen(text), PG_UTF8);
}

static void
register_namespaces(xmlXPathContext *context, JsonbValue *namespaces)
{
	if (namespaces->type != jbvBinary || !JsonContainerIsObject(namespaces->val.binary.data))
		option_error("namespaces", "an object of prefixes and URIs");

	JsonbIterator *iterator = JsonbIteratorInit(namespaces->val.binary.data);
	JsonbValue prefix;
	JsonbValue uri;

	(void) JsonbIteratorNext(&iterator, &prefix, true);
	while (JsonbIteratorNext(&iterator, &prefix, true) == WJB_KEY)
		if (JsonbIteratorNext(&iterator, &uri, true) == WJB_VALUE && uri.type == jbvString)
			xmlXPathRegisterNs(context, BAD_CAST utf8_of(&prefix), BAD_CAST utf8_of(&uri));
}

/* Returns false if the path is no path to nodes. */
static bool
select_in(Trees *trees, xmlDoc *document, const char *path, List **rows)
{
	xmlXPathContext *context = trees->context;

	context->doc = document;
	context->node = (xmlNode *) document;

	xmlXPathObject *result = trees->result = xmlXPathEval(BAD_CAST path, context);
	bool is_valid = result != NULL && result->type == XPATH_NODESET;

	for (int i = 0; is_valid && i < xmlXPathNodeSetGetLength(result->nodesetval); i++)
		if (result->nodesetval->nodeTab[i]->type == XML_ELEMENT_NODE)
			*rows = lappend(*rows, result->nodesetval->nodeTab[i]);
	xmlXPathFreeObject(result);
	trees->result = NULL;
	return is_valid;
}

List *
trees_select(Trees *trees, const char *path, JsonbValue *namespaces)
{
	xmlXPathContext *context = trees->context = xmlXPathNewContext(NULL);
	List *rows = NIL;
	ListCell *cell;

	if (context == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	context->error = ignore_error;
	context->opLimit = MAX_XPATH_STEPS;
	if (namespaces != NULL)
		register_namespaces(context, namespaces);
	foreach (cell, trees->documents)
	{
		bool is_valid = true;
		int before = list_length(rows);

		CHECK_FOR_INTERRUPTS();
		if (namespaces != NULL)
			(void) select_in(trees, lfirst(cell), path, &rows);
		if (list_length(rows) == before)
		{
			adapt_names(context, xmlDocGetRootElement(lfirst(cell)));
			is_valid = select_in(trees, lfirst(cell), path, &rows);
		}
		if (!is_valid && rows == NIL && lnext(trees->documents, cell) == NULL)
			option_error("row_path", "a path to elements");
	}
	release_selection(trees);
	return rows;
}
