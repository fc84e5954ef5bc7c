/* Every option that a function knows, and who takes it. */
#ifndef GPUXML_BASE_OPTION_TABLE_H
#define GPUXML_BASE_OPTION_TABLE_H

#include "nodes/pg_list.h"

/* Bits. A load of XML, for instance, takes OPTIONS_OF_XML | OPTIONS_OF_LOADS. */
typedef enum OptionScope
{
	OPTIONS_OF_XML = 1 << 0,
	OPTIONS_OF_DELIMITED = 1 << 1,
	OPTIONS_OF_LOADS = 1 << 2,
	OPTIONS_OF_OTHERS = 1 << 3 /* functions that read no rows, and the entries of a shred */
} OptionScope;

/* The names, as C strings, of the options in any of some scopes. */
extern List *option_names(int scopes);

extern bool option_is_declared(const char *name, int scopes);

#endif
