/* The functions that full_xpath.c puts into a path, which bound its cost and notice a cancel. */
#ifndef GPUXML_FORMAT_XML_PATH_FUNCTIONS_H
#define GPUXML_FORMAT_XML_PATH_FUNCTIONS_H

#include <libxml/xpath.h>

#include "format/xml/full_xpath.h"

/* One evaluation of a path. All but `path` begin as zero. */
typedef struct PathCall
{
	const FullPath *path;
	const char *excess; /* what it has asked too much of, or NULL */
	size_t piece_bytes; /* of arguments that wait for concat() */
} PathCall;

/* The context keeps `call`. Returns false if memory runs out, and raises no error. */
extern bool path_functions_register(xmlXPathContext *context, PathCall *call);

#endif
