/* Names of libxml2's nodes, by the rules that kernels follow. */
#ifndef GPUXML_FORMAT_XML_NODE_NAMES_H
#define GPUXML_FORMAT_XML_NODE_NAMES_H

#include <libxml/tree.h>

#include "format/xml/full_xpath.h"

/* The same rules as has_name() in the kernels. */
extern bool node_has_name(xmlNode *node, const NameTest *test);

/* Whether the file spells the node's name so, with its prefix. */
extern bool node_is_written_as(const xmlNode *node, const char *text);

/* Whether it is an element whose xsi:nil is true. */
extern bool node_is_nil(const xmlNode *node);

#endif
