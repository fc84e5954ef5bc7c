/* Finds a document's header, and with it the delimiter. */
#ifndef GPUXML_FORMAT_DELIMITED_HEADER_H
#define GPUXML_FORMAT_DELIMITED_HEADER_H

#include "format/delimited/head.h"

typedef enum Fit
{
	FIT_NONE,
	FIT_COUNT, /* the first row has the right number of fields */
	FIT_NAMES
} Fit;

/* How the first lines read with one delimiter. */
typedef struct Reading
{
	Fit fit;
	Segment rest;     /* with that delimiter */
	uint32 header;    /* its offset, or NONE */
	bool is_doubtful; /* the lines above it could be rows */
	int64 titles;
	int64 empty_rows;
	const char *named_in_data;
} Reading;

/*
 * With `may_wait` the lines are those of a window, and HEAD_CUT asks for more of them. Otherwise
 * they are a sample, and a line that is cut short ends the search.
 */
extern HeadStatus header_find(Head *head, Lines lines, bool may_wait, Reading *chosen);

#endif
