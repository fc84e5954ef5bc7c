/*
 * Looks through the rows of a document's sample for what could be read in two ways.
 *
 * The checks return false with head->problem, whose offset is in the sample.
 */
#ifndef GPUXML_FORMAT_DELIMITED_DOUBTS_H
#define GPUXML_FORMAT_DELIMITED_DOUBTS_H

#include "format/delimited/head.h"

/* For a document in which no header was found: its first line may be one all the same. */
extern bool check_first_row(Head *head, Lines rows);

/* For the same: a row such as Ann;2,5 has two fields with either delimiter. */
extern bool check_delimiter(Head *head, Lines rows);

/* For the header in head->line. Headings find their columns in any quotes, but values keep them. */
extern bool check_apostrophes(Head *head);

/* Plain TSV may be COPY's text format. Adds SEGMENT_WATCHES_BACKSLASHES if that stays open. */
extern bool check_backslashes(Head *head, Lines rows);

/* For a document whose header is in quotes: R quotes all text, and writes NA for a missing one. */
extern bool check_bare_na(Head *head, Lines rows);

/* The fewest fields that a sound row has, counting the empty extra ones; or else `fallback`. */
extern uint32 find_width(Head *head, Lines rows, uint32 fallback);

#endif
