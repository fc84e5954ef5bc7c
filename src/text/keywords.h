/* Compiled keyword sets, which a backend keeps between calls. */
#ifndef GPUXML_TEXT_KEYWORDS_H
#define GPUXML_TEXT_KEYWORDS_H

#include "lib/ilist.h"
#include "nodes/pg_list.h"
#include "utils/array.h"

#include "device/device.h"
#include "kernels/match/match_types.h"

#define MAX_KEYWORDS 4000000
#define MAX_KEYWORD_BYTES 65535
#define MAX_SET_MEGABYTES 64

/* What a plan node that reads ahead has found in the row that it gave last. */
typedef struct Foreseen
{
	Datum text; /* as the row holds it; 0 if there is none */
	bool whole_word;
	bool html;
	const uint32 *numbers; /* as in KeywordLists */
	uint32 count;
} Foreseen;

/* Keywords are numbered from 0 in the array's order. Equal ones go by the number of the first. */
typedef struct KeywordSet
{
	/* What it was compiled from. */
	ArrayType *array;
	bool ignore_case;
	bool respelled; /* see match/encoding.h */

	int count;       /* NULL, empty and repeated keywords included */
	int distinct;    /* keywords in the tries: neither NULL, empty nor repeated */
	int first_empty; /* or -1 */
	int *next_equal; /* for each keyword, another one that equals it, or -1 */
	int present;     /* keywords that are not NULL */
	int *places;     /* each one's number among those, or NULL if that is all of them */
	uint32 depth;    /* no position takes more steps than this */

	SetShape shape; /* whole_word is left to the user of the set */
	Edge *image;
	size_t image_size;

	uint32 *offsets; /* of each element in the array's data; NULL until gpu_matches() needs them */
	Foreseen foreseen;

	/* The cache's own. */
	MemoryContext context;
	dlist_node link;
	int pins;
	List *copies; /* on devices, while it is pinned */
} KeywordSet;

/* Refuses an array past the limits. It needs no more than the datum's header for the size. */
extern void keywords_check_size(Datum array);

/* Compiles set->array, in the current memory context. */
extern void keywords_compile(KeywordSet *set);

/* The set for an array, from the cache or compiled now. It stays until keywords_unpin(). */
extern KeywordSet *keywords_pin(Datum array, bool ignore_case, bool respelled);
extern void keywords_unpin(KeywordSet *set);

/* A pinned set's image on a device. Every run there may use it, and must end before the pin. */
extern DeviceBuffer *keywords_on_device(KeywordSet *set, Device *device);

#endif
