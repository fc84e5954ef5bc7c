/* Cuts HTML texts into pieces, and finds the state in which the tokenizer enters each. */
#ifndef GPUXML_TEXT_HTML_PIECES_H
#define GPUXML_TEXT_HTML_PIECES_H

#include "text/packed.h"

typedef struct HtmlPieces
{
	Run *run;
	DeviceBuffer *tables;   /* HtmlTables */
	DeviceBuffer *entities; /* EntityTable */
	DeviceBuffer *pieces;   /* HtmlPiece, in order; every text has at least one */
	uint32 count;

	DeviceBuffer *jobs;
	DeviceBuffer *trials;
	MemoryContext scratch;
} HtmlPieces;

/* References give characters in the database's encoding, unless `is_utf8` is set. */
extern void html_pieces_init(HtmlPieces *html, Run *run, bool is_utf8);

/* Queues measuring every piece of a batch from its true entry. `drafts` may be NULL. */
extern void html_pieces_measure(HtmlPieces *html, const Packed *source, DeviceBuffer *drafts);

#endif
