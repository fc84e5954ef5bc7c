/* The parser of TSV and CSV. */
#ifndef GPUXML_FORMAT_DELIMITED_PARSER_H
#define GPUXML_FORMAT_DELIMITED_PARSER_H

#include "format/delimited/head.h"

typedef struct DelimitedFormat
{
	Format format;
	Style style;
	Columns columns;
	Remarks remarks; /* about the sources that were read to their end */
} DelimitedFormat;

extern Parser *delimited_open(Format *format, Run *run);

#endif
