/* Finds how a sample of TSV or CSV is written: delimiter, quotes and comments. */
#ifndef GPUXML_API_SUGGEST_DIALECT_H
#define GPUXML_API_SUGGEST_DIALECT_H

#include "api/suggest/suggestion.h"
#include "format/delimited/head.h"

/* Goes through a document's lines as a load with some options would, but heeds no header. */
typedef struct Walk
{
	Style style;
	Head head;
	const SampleDocument *document;
	Segment rest;
	bool is_over;
} Walk;

extern Walk *walk_create(bool csv, Jsonb *options);
extern void walk_start(Walk *walk, const SampleDocument *document);

/*
 * The next whole line that is no comment, or NULL. In that case walk->head.problem has a message
 * if the lines stopped at a fault.
 */
extern Line *walk_next(Walk *walk);

/* Adds what the document needs to suggestion->options. Returns the usual number of fields. */
extern uint32 find_dialect(Suggestion *suggestion, bool csv, const SampleDocument *document);

static inline bool
suggestion_has_option(const Suggestion *suggestion, const char *key)
{
	return option_value(options_begin(suggestion->options), key) != NULL;
}

#endif
