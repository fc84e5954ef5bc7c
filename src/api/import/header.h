/* Finds the header of a document that no table's columns can be held against. */
#ifndef GPUXML_API_IMPORT_HEADER_H
#define GPUXML_API_IMPORT_HEADER_H

#include "api/import/dialect.h"

/* How the documents that begin alike are read. */
typedef struct Arrangement
{
	bool csv;
	char delimiter;
	Jsonb *options; /* with which their fields go by position */
	uint32 width;
	char **headings; /* UTF-8; empty where there is none */
	bool has_header;
	bool is_header_a_guess;
	uint32 title_size;   /* the bytes above the header or the first row */
	uint32 header_limit; /* and those up to the header's end */
} Arrangement;

/* The sample has at least one line. */
extern Arrangement find_arrangement(const DocumentHead *head, const Sample *sample);

#endif
