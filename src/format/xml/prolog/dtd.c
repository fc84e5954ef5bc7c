/*
 * Reads a DTD with libxml2.
 *
 * libxml2 sees only the DOCTYPE. It is told of every external entity as an internal one, so it has
 * nothing that it could open, and of every general entity as an empty one, so it expands none.
 *
 * The library is shared with PostgreSQL, which may be in the middle of XMLTABLE with handlers of
 * its own installed. So the callbacks here never raise an error: they take notes, from which the
 * Dtd is built once the handlers are back and the parser is freed.
 */
#include "postgres.h"

#include <libxml/SAX2.h>
#include <libxml/parserInternals.h>

#include "lib/stringinfo.h"

#include "format/xml/library.h"
#include "format/xml/prolog/dtd.h"
#include "text/entities.h"

#define STANDALONE_DECLARATION "<?xml version='1.0' standalone='yes'?>"
#define PLAIN_DECLARATION "<?xml version='1.0'?>"

/* Stands for an external parameter entity: harmless between declarations, an error inside one. */
#define UNREAD_TEXT "<!--%-->"

/* What a reference to a parameter entity counts for, beyond its text. */
#define REFERENCE_COST 16

/* libxml2's hash tables stop growing, so their cost is the square of the names in them. */
#define MAX_DECLARATIONS 100000

/* It compares each name of an enumeration with all before it: this bounds names times bytes. */
#define MAX_LIST_COST ((uint64) 1 << 28)

typedef struct Note
{
	struct Note *next;
	Text element; /* NULL bytes for an entity */
	Text name;
	Text value;
	bool tokens;
	bool outside;
} Note;

typedef enum DtdOutcome
{
	NO_FAILURE,
	MALFORMED,
	UNDEFINED_ENTITY,
	TOO_LARGE,
	TOO_MANY,
	LIST_TOO_LONG,
	CANCELLED,
	NO_MEMORY
} DtdOutcome;

/* An enumeration or a content model. */
typedef struct ListSize
{
	uint64 names;
	uint64 bytes;
} ListSize;

typedef struct Reading
{
	const DtdSource *source;
	Note *notes;
	Note **next_note;
	size_t expanded;
	int declarations;
	ListSize from_entities; /* what parameter entities have added to the declaration at hand */
	bool in_external;
	bool passed_unread; /* a parameter entity that was not read may override what follows it */

	DtdOutcome failure; /* the first */
	Text detail;
	size_t offset;
	int external_line; /* or 0 */
} Reading;

static Reading *
reading_of(void *parser)
{
	return ((xmlParserCtxt *) parser)->_private;
}

static Text
copy_text(Reading *self, const xmlChar *string)
{
	size_t size = string != NULL ? strlen((const char *) string) : 0;
	char *copy = string != NULL ? palloc_extended(size + 1, MCXT_ALLOC_NO_OOM) : NULL;

	if (copy != NULL)
		memcpy(copy, string, size + 1);
	else if (string != NULL)
		self->failure = NO_MEMORY;
	return (Text){copy, size};
}

static void
fail(xmlParserCtxt *parser, DtdOutcome failure, const xmlChar *detail)
{
	Reading *self = reading_of(parser);
	const xmlParserInput *input = parser->inputNr > 0 ? parser->inputTab[0] : NULL;

	if (self->failure != NO_FAILURE)
		return;
	self->failure = failure;
	self->detail = copy_text(self, detail);
	if (self->in_external)
		self->external_line = input != NULL ? Max(input->line, 1) : 1;
	else if (input != NULL)
		self->offset = input->consumed + (input->cur - input->base);
}

/* Ends the parse at a cancel, which is raised afterwards, or at any failure. */
static void
stop_if_due(xmlParserCtxt *parser)
{
	Reading *self = reading_of(parser);

	if (library_should_stop())
		self->failure = CANCELLED;
	if (self->failure != NO_FAILURE)
		xmlStopParser(parser);
}

/* Each handler of a declaration calls this last. */
static void
count_declaration(xmlParserCtxt *parser)
{
	Reading *self = reading_of(parser);

	self->from_entities = (ListSize){0};
	if (++self->declarations > MAX_DECLARATIONS)
		fail(parser, TOO_MANY, NULL);
	stop_if_due(parser);
}

static bool
is_too_long(ListSize list)
{
	return list.names * list.bytes > MAX_LIST_COST;
}

/* The end of the literal, comment or instruction at `at`, or else of its one byte. */
static const char *
skip_opaque(const char *at, const char *end)
{
	Text closer = *at == '"' || *at == '\''      ? (Text){at, 1}
				  : STARTS_WITH(at, end, "<!--") ? TEXT_OF("-->")
				  : STARTS_WITH(at, end, "<?")   ? TEXT_OF("?>")
												 : (Text){0};
	const char *found = closer.size > 0 ? text_find(at + 1, end, closer) : at;

	return found != NULL ? found + Max(closer.size, 1) : end;
}

/* libxml2 calls no handler within a list, so the lists of a text are measured before it is read. */
static ListSize
longest_list(Text text)
{
	const char *end = text.bytes + text.size;
	ListSize longest = {0};
	ListSize list = {0};

	for (const char *at = text.bytes; at < end; at = skip_opaque(at, end))
	{
		if (*at == '<' || *at == '>' || *at == '"' || *at == '\'' ||
			STARTS_WITH(at, end, "#IMPLIED") || STARTS_WITH(at, end, "#REQUIRED"))
			list = (ListSize){0};
		list.names += *at == '|' || *at == ',';
		list.bytes += !xml_is_blank(*at);
		if ((list.names + 1) * list.bytes > (longest.names + 1) * longest.bytes)
			longest = list;
	}
	return longest;
}

static void
on_error(void *parser, LibraryError *error)
{
	if (error->code == XML_ERR_NO_MEMORY)
		fail(parser, NO_MEMORY, NULL);
	else if (error->level == XML_ERR_FATAL && error->code != XML_ERR_URI_FRAGMENT)
		fail(parser, MALFORMED, (const xmlChar *) error->message);
}

static bool
declarations_count(const Reading *self)
{
	return self->failure == NO_FAILURE &&
		   (!self->passed_unread || self->source->standalone || self->in_external);
}

static void
take_note(xmlParserCtxt *parser, const xmlChar *element, const xmlChar *name, const xmlChar *value,
		  bool tokens)
{
	Reading *self = reading_of(parser);

	if (!declarations_count(self))
		return;

	Note *note = palloc_extended(sizeof(Note), MCXT_ALLOC_NO_OOM);

	if (note == NULL)
	{
		self->failure = NO_MEMORY;
		return;
	}
	*note = (Note){
		.element = copy_text(self, element),
		.name = copy_text(self, name),
		.value = copy_text(self, value),
		.tokens = tokens,
		.outside = self->in_external || parser->inputNr > 1,
	};
	*self->next_note = note;
	self->next_note = &note->next;
}

static void
declare_empty_entity(void *parser, const xmlChar *name)
{
	if (xmlGetPredefinedEntity(name) == NULL)
		xmlSAX2EntityDecl(parser, name, XML_INTERNAL_GENERAL_ENTITY, NULL, NULL, BAD_CAST "");
}

static void
on_entity(void *parser, const xmlChar *name, int type, const xmlChar *public_id,
		  const xmlChar *system_id, xmlChar *content)
{
	if (type == XML_INTERNAL_PARAMETER_ENTITY)
		xmlSAX2EntityDecl(parser, name, type, NULL, NULL, content);
	else if (type == XML_EXTERNAL_PARAMETER_ENTITY)
		xmlSAX2EntityDecl(parser, name, XML_INTERNAL_PARAMETER_ENTITY, NULL, NULL,
						  BAD_CAST UNREAD_TEXT);
	else if (xmlGetPredefinedEntity(name) == NULL)
	{
		declare_empty_entity(parser, name);
		take_note(parser, NULL, name, type == XML_INTERNAL_GENERAL_ENTITY ? content : NULL, false);
	}
	count_declaration(parser);
}

static void
on_unparsed_entity(void *parser, const xmlChar *name, const xmlChar *public_id,
				   const xmlChar *system_id, const xmlChar *notation)
{
	on_entity(parser, name, XML_EXTERNAL_GENERAL_UNPARSED_ENTITY, NULL, NULL, NULL);
}

/* Some versions of libxml2 leave this check to the handler. */
static void
on_notation(void *parser, const xmlChar *name, const xmlChar *public_id, const xmlChar *system_id)
{
	if (public_id == NULL && system_id == NULL)
		fail(parser, MALFORMED, BAD_CAST "a notation needs a public or system identifier");
	count_declaration(parser);
}

static void
on_element(void *parser, const xmlChar *name, int type, xmlElementContent *content)
{
	count_declaration(parser);
}

static void
on_instruction(void *parser, const xmlChar *target, const xmlChar *data)
{
	count_declaration(parser);
}

static void
on_attribute(void *parser, const xmlChar *element, const xmlChar *name, int type, int presence,
			 const xmlChar *value, xmlEnumeration *choices)
{
	xmlFreeEnumeration(choices);
	take_note(parser, element, name, value, type != XML_ATTRIBUTE_CDATA);
	count_declaration(parser);
}

/* libxml2 would drop an undefined reference from a default value. */
static xmlEntity *
get_entity(void *parser, const xmlChar *name)
{
	Reading *self = reading_of(parser);
	xmlDoc *document = ((xmlParserCtxt *) parser)->myDoc;
	uint32 code_points[2];

	if (xmlGetDocEntity(document, name) == NULL && declarations_count(self))
	{
		if (self->source->html_entities &&
			html_entity_lookup((const char *) name, xmlStrlen(name), code_points) > 0)
			declare_empty_entity(parser, name);
		else
			fail(parser, UNDEFINED_ENTITY, name);
	}
	return xmlGetDocEntity(document, name);
}

static xmlEntity *
get_parameter_entity(void *parser, const xmlChar *name)
{
	Reading *self = reading_of(parser);
	xmlEntity *entity = xmlSAX2GetParameterEntity(parser, name);

	if (entity == NULL || xmlStrEqual(entity->content, BAD_CAST UNREAD_TEXT))
		self->passed_unread = true;
	if (entity != NULL && (self->expanded += entity->length + REFERENCE_COST) > MAX_EXPANSION)
		fail(parser, TOO_LARGE, NULL);
	if (entity != NULL && self->failure == NO_FAILURE)
	{
		ListSize list = longest_list((Text){(const char *) entity->content, entity->length});

		self->from_entities.names += list.names;
		self->from_entities.bytes += list.bytes;
		if (is_too_long(self->from_entities))
			fail(parser, LIST_TOO_LONG, NULL);
	}
	return self->failure == NO_FAILURE ? entity : NULL;
}

/* Whatever is asked for, the answer is the option's text. */
static xmlParserInput *
open_external_subset(void *parser, const xmlChar *public_id, const xmlChar *system_id)
{
	return xmlNewStringInputStream(parser, BAD_CAST reading_of(parser)->source->external.bytes);
}

static void
on_external_subset(void *parser, const xmlChar *name, const xmlChar *public_id,
				   const xmlChar *system_id)
{
	Reading *self = reading_of(parser);

	if (self->source->external.size == 0 || self->failure != NO_FAILURE)
		return;
	self->in_external = true;
	xmlSAX2ExternalSubset(parser, name, NULL, BAD_CAST "dtd");
	self->in_external = false;
}

static void
run_parser(Reading *self, const StringInfoData *document)
{
	LibraryHandler saved = library_enter();
	xmlParserCtxt *parser = xmlCreateMemoryParserCtxt(document->data, document->len);

	if (parser == NULL)
		self->failure = NO_MEMORY;
	else
	{
		xmlCtxtUseOptions(parser, XML_PARSE_DTDLOAD | XML_PARSE_NONET | XML_PARSE_IGNORE_ENC);
#if LIBXML_VERSION >= 21200
		/*
		 * Its own bound on expansion is far below MAX_EXPANSION, and is reported as malformed text.
		 */
		xmlCtxtSetMaxAmplification(parser, MAX_EXPANSION);
#endif
		parser->_private = self;
		*parser->sax = (xmlSAXHandler){
			.initialized = XML_SAX2_MAGIC,
			.serror = on_error,
			.startDocument = xmlSAX2StartDocument,
			.internalSubset = xmlSAX2InternalSubset,
			.externalSubset = on_external_subset,
			.resolveEntity = open_external_subset,
			.entityDecl = on_entity,
			.unparsedEntityDecl = on_unparsed_entity,
			.notationDecl = on_notation,
			.attributeDecl = on_attribute,
			.elementDecl = on_element,
			.processingInstruction = on_instruction,
			.getEntity = get_entity,
			.getParameterEntity = get_parameter_entity,
		};
		xmlParseDocument(parser);
		if (!parser->wellFormed)
			fail(parser, MALFORMED, BAD_CAST "syntax error");
		xmlFreeDoc(parser->myDoc);
		xmlFreeParserCtxt(parser);
	}
	library_leave(saved);
}

Problem *
dtd_too_large(void)
{
	return problem_create(
		ERRCODE_PROGRAM_LIMIT_EXCEEDED,
		psprintf("entity expansion exceeds the limit of %d MB", MAX_EXPANSION_MB));
}

Problem *
dtd_undefined_entity(Text name)
{
	return problem_create(ERRCODE_INVALID_XML_DOCUMENT,
						  psprintf("entity \"%s\" is not defined", text_for_message(name)));
}

/* The DTD may well be sound, so the option skip_doctype must not step over it. */
static Problem *
past_limit(const char *message)
{
	Problem *fault = problem_create(ERRCODE_PROGRAM_LIMIT_EXCEEDED, message);

	fault->of_system = true;
	return fault;
}

static Problem *
describe_failure(const Reading *self)
{
	if (self->failure == NO_MEMORY)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
				errdetail("Failed while reading a DTD."));
	if (self->failure == TOO_LARGE)
		return dtd_too_large();
	if (self->failure == TOO_MANY)
		return past_limit(
			psprintf("the DTD exceeds the limit of %d declarations", MAX_DECLARATIONS));
	if (self->failure == LIST_TOO_LONG)
		return past_limit("a list of names in the DTD exceeds the limit on its length");
	if (self->failure == CANCELLED)
	{
		CHECK_FOR_INTERRUPTS();
		elog(ERROR, "reading a DTD was interrupted");
	}

	const char *detail = self->detail.bytes != NULL ? self->detail.bytes : "";
	const char *reason = self->failure == UNDEFINED_ENTITY
							 ? dtd_undefined_entity(self->detail)->message
							 : text_for_message((Text){detail, strcspn(detail, "\n")});
	Problem *fault = problem_create(ERRCODE_INVALID_XML_DOCUMENT, NULL);

	if (self->external_line > 0)
	{
		fault->sqlstate = ERRCODE_INVALID_PARAMETER_VALUE;
		fault->message =
			psprintf("option \"dtd\" is malformed at line %d: %s", self->external_line, reason);
		fault->of_system = true;
	}
	else
	{
		fault->message = psprintf("malformed DOCTYPE: %s", reason);
		fault->hint = "The option \"skip_doctype\" steps over a broken DOCTYPE.";
	}
	return fault;
}

static void
add_entity(Dtd *dtd, const Note *note)
{
	DtdEntity *entity = palloc(sizeof(DtdEntity));
	const char *value = note->value.bytes;

	*entity = (DtdEntity){.name = note->name, .value = note->value, .outside = note->outside};
	if (name_add(&dtd->entities, entity->name, entity) && value != NULL)
		dtd->needs_tags |=
			*value == '\0' || strpbrk(value, "<\t\n\r") != NULL || strstr(value, "]]>") != NULL;
}

static void
add_attribute(Dtd *dtd, const Note *note)
{
	DtdElement *element = name_find(dtd->elements, note->element);
	DtdAttribute *attribute = palloc(sizeof(DtdAttribute));

	*attribute = (DtdAttribute){
		.name = note->name, .value = note->value, .tokens = note->tokens, .outside = note->outside};
	if (element == NULL)
	{
		element = palloc0(sizeof(DtdElement));
		name_add(&dtd->elements, note->element, element);
	}
	if (note->value.bytes != NULL)
		dtd->defaults = lappend(dtd->defaults, attribute);
	if (!name_add(&element->attributes, attribute->name, attribute))
		return;
	if (note->value.bytes != NULL)
		element->defaults = lappend(element->defaults, attribute);
	if (note->value.bytes != NULL || note->tokens)
		dtd->needs_tags = element->has_rules = true;
}

Problem *
dtd_parse(const DtdSource *source, Dtd *into, size_t *fault_offset)
{
	const char *declaration = source->standalone ? STANDALONE_DECLARATION : PLAIN_DECLARATION;
	Reading reading = {.source = source, .next_note = &reading.notes};
	StringInfoData document;

	/* Newer releases of libxml2 leave CR in an entity's value. */
	Text doctype = text_with_plain_line_ends(source->doctype);

	initStringInfo(&document);
	appendStringInfoString(&document, declaration);
	appendBinaryStringInfo(&document, doctype.bytes, (int) doctype.size);
	pfree(unconstify(char *, doctype.bytes));
	appendStringInfoString(&document, "<_/>");
	if (is_too_long(longest_list(source->doctype)) || is_too_long(longest_list(source->external)))
		reading.failure = LIST_TOO_LONG;
	else if (xml_is_blank(document.data[strlen(declaration) + strlen("<!DOCTYPE")]))
		run_parser(&reading, &document);
	else
	{
		/* libxml2 lets this pass. */
		reading.failure = MALFORMED;
		reading.detail = TEXT_OF("a space must follow \"<!DOCTYPE\"");
	}
	pfree(document.data);

	*into = (Dtd){.context = CurrentMemoryContext, .standalone = source->standalone};
	if (reading.failure != NO_FAILURE)
	{
		size_t offset = Max(reading.offset, strlen(declaration)) - strlen(declaration);

		*fault_offset = text_offset_with_line_ends(source->doctype, offset);
		return describe_failure(&reading);
	}
	for (const Note *note = reading.notes; note != NULL; note = note->next)
	{
		if (note->element.bytes == NULL)
			add_entity(into, note);
		else
			add_attribute(into, note);
	}
	return NULL;
}
