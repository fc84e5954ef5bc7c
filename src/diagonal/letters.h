/* Numbers the characters of texts, in any server encoding, for comparing them with a query's. */
#ifndef GPUXML_DIAGONAL_LETTERS_H
#define GPUXML_DIAGONAL_LETTERS_H

#include "diagonal/targets.h"
#include "kernels/diagonal/letters_types.h"

/* Of a query or a target, in characters. The largest score of an alignment has to fit an int. */
#define MAX_LETTERS 16000000

typedef struct Alphabet
{
	Encoder encoder;
	bool is_wide;
	uint32 size;    /* letters are below this */
	uint32 *others; /* the query's characters outside ASCII, ascending */
	uint32 other_count;

	uint16 *query;
	uint32 query_length;
} Alphabet;

/* Raises an error past MAX_LETTERS. */
extern void letters_check_length(size_t letters);

/* With `ascii_only`, every other character is FOREIGN_LETTER. */
extern void alphabet_init(Alphabet *alphabet, const text *query, bool ascii_only);

#endif
