/* Names of libxml2's nodes, by the rules that kernels follow. */
#include "postgres.h"

#include "format/xml/node_names.h"

#define XSI_NAMESPACE "http://www.w3.org/2001/XMLSchema-instance"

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

bool
node_has_name(xmlNode *node, const NameTest *test)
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

bool
node_is_written_as(const xmlNode *node, const char *text)
{
	WrittenName name = name_of(node);
	size_t length = name.prefix_length;

	if (length > 0 && (strncmp(text, name.prefix, length) != 0 || text[length] != ':'))
		return false;
	return strcmp(text + length + (length > 0), name.local) == 0;
}

bool
node_is_nil(const xmlNode *node)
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
