/*
 * A keyword set at work on a device: what every user of kernels/match/finder.h needs.
 *
 *   Matcher *matcher = matcher_for_call(fcinfo, keywords_argument, options);
 *
 *   matcher_choose_device(matcher, &program, bytes);
 *   while (matcher_next_batch(matcher, &texts))
 *       for (Slice s = matcher_slices(matcher, batch); matcher_next_slice(matcher, batch, &s);)
 *           launch_something(matcher->run, s.pieces, s, matcher->image, matcher->shape, ...);
 */
#ifndef GPUXML_TEXT_MATCHER_H
#define GPUXML_TEXT_MATCHER_H

#include "fmgr.h"

#include "base/options.h"
#include "text/html.h"
#include "text/keywords.h"

/* A RelabelType to this, which no text[] has, marks keywords that are fixed for the query. */
#define FIXED_KEYWORDS_TYPMOD 0

typedef struct MatchOptions
{
	bool ignore_case;
	bool whole_word;
	bool html;
	bool all;        /* "match": "all" */
	bool needs_utf8; /* respell even where the search itself would not need it */
} MatchOptions;

typedef struct Matcher
{
	MemoryContext context;
	MatchOptions options;
	KeywordSet *set;
	SetShape shape;

	/* Set by matcher_choose_device(). */
	Run *run;
	int run_number; /* goes up whenever the run is new */
	DeviceBuffer *image;
	Packed batch;
	void *extra; /* for its user's buffers; NULL again whenever the run is new */

	/* Its own. */
	Html *html;
	struct varlena *stored; /* the keywords as they were given, if that was toasted */
	MemoryContextCallback release;
} Matcher;

/* Reads ignore_case, whole_word and html. */
extern MatchOptions match_options_read(Options *options);

/* A matcher with no keywords yet, in a child of `parent`. */
extern Matcher *matcher_create(MemoryContext parent);

/* Cheap if they are the keywords that it has. Follow it with matcher_choose_device(). */
extern void matcher_set_keywords(Matcher *matcher, Datum keywords, MatchOptions options);

/* Whether an argument is the same in every call. */
extern bool argument_is_fixed(const FmgrInfo *function, int argument);

/* The matcher that a function keeps in fn_extra, with the keywords in one of its arguments. */
extern Matcher *matcher_for_call(FunctionCallInfo fcinfo, int argument, MatchOptions options);

/* Moves to the device that suits so many bytes of text. That may end the earlier run. */
extern void matcher_choose_device(Matcher *matcher, Program *program, double bytes);

/* run_between_batches(), which the keywords follow to their new device. */
extern void matcher_between_batches(Matcher *matcher);

/* The same, and then packed_next() for matcher->batch. */
extern bool matcher_next_batch(Matcher *matcher, Texts *texts);

/* Publishes the call's figures, and lets the run rest until the next matcher_choose_device(). */
extern void matcher_finish(Matcher *matcher);

/* The run's HTML tokenizer. */
extern Html *matcher_html(Matcher *matcher);

/*
 * Cuts a batch into launches that stay short whatever the text, so that a query can be cancelled.
 * It waits for each launch before it gives the next.
 */
extern Slice matcher_slices(const Matcher *matcher, const Packed *batch);
extern bool matcher_next_slice(const Matcher *matcher, const Packed *batch, Slice *slice);

#endif
