/*
 * Finds the elements in the text of an array or a range. Checking it is left to the input function.
 */
#ifndef GPUXML_ROW_ELEMENTS_H
#define GPUXML_ROW_ELEMENTS_H

#include "lib/stringinfo.h"

/* Start it with `text` and `length` set, and the rest zeroed. */
typedef struct ElementCursor
{
	const char *text;
	uint32 length;
	bool is_range;
	uint32 begin; /* the latest element, with its quotes */
	uint32 end;
} ElementCursor;

/*
 * Gives the next element without its quotes and escapes, or returns false. NULLs are passed over.
 */
extern bool element_next(ElementCursor *cursor, StringInfo element);

/* Appends an element in quotes. */
extern void element_append(StringInfo literal, const char *element);

#endif
