/* Settles from a document's first megabyte how it quotes its values. It needs no table. */
#ifndef GPUXML_FORMAT_DELIMITED_SNIFF_H
#define GPUXML_FORMAT_DELIMITED_SNIFF_H

#include "format/delimited/line.h"

/*
 * The segment flags to read a document with: SEGMENT_QUOTED, SEGMENT_ESCAPED, and those that say
 * what its other rows have to be watched for. The sample has its delimiter and line ends set, and
 * starts at the header if that is known. `fields` is how many a row should have, or 0 if unknown.
 */
extern uint32 sniff_quoting(Line *line, const char *text, Segment sample, uint32 fields);

/* The kinds of backslash in plain TSV. Sets *escape to the first BACKSLASH_ESCAPE, or NONE. */
extern uint32 sniff_backslashes(const Style *style, const char *text, Segment sample,
								uint32 *escape);

#endif
