/* Which keywords occur in the texts of a batch. Each needs a matcher that has chosen its device. */
#ifndef GPUXML_TEXT_SEARCH_H
#define GPUXML_TEXT_SEARCH_H

#include "text/matcher.h"

typedef enum Verdict
{
	VERDICT_FALSE,
	VERDICT_TRUE,
	VERDICT_NULL
} Verdict;

/* The options of gpu_contains(). The other functions have no "match". */
extern MatchOptions search_options(Jsonb *object, bool has_match);

extern void search_choose_device(Matcher *matcher, double bytes);

/* A detoasted text or text[] as batches must hold it. Only some server encodings change it. */
extern text *search_prepare_text(Matcher *matcher, text *value);
extern ArrayType *search_prepare_array(Matcher *matcher, ArrayType *array);

/*
 * gpu_contains() of each text: the first call queues the work, and the second waits for it. The
 * verdicts are good until the next search.
 */
extern void search_begin_verdicts(Matcher *matcher, const Packed *batch);
extern const uint32 *search_verdicts(Matcher *matcher);

/* Text i's keywords are in pairs[tables[i]] up to pairs[tables[i + 1]], among free slots. */
typedef struct Found
{
	const uint32 *tables;
	const Pair *pairs;
	const uint32 *lengths; /* of the texts, with_positions and if a keyword is empty */
} Found;

/* Leaves out empty and repeated keywords. Pair.first counts characters if with_positions. */
extern Found search_pairs(Matcher *matcher, const Packed *batch, bool with_positions);

/* Text i's keywords are numbers[starts[i]] up to numbers[starts[i + 1]], in no order. */
typedef struct KeywordLists
{
	const uint32 *starts;
	uint32 *numbers; /* a keyword may be there several times; empty and repeated ones are not */
} KeywordLists;

/* For gpu_matches(), in two halves like the verdicts. The lists are good until the next ones. */
extern void search_begin_lists(Matcher *matcher, const Packed *batch);
extern KeywordLists search_lists(Matcher *matcher);

/* The number of the keyword in a slot, or -1 if it is free. */
static inline int
pair_keyword(const Matcher *matcher, const Pair *pair)
{
	if (pair->keyword > (uint32) matcher->set->count)
		elog(ERROR, "the device returned an unknown keyword");
	return (int) pair->keyword - 1;
}

#endif
