/*
 * Goes through XML a window at a time.
 *
 *   Window ──► index ──► tasks ──► rows and the cut ──► (select.c takes the rows) ──► carry
 *
 * The next window begins with a prefix: XML made of the elements that are open at the cut, and of
 * the earlier nodes that paths can still reach. So kernels always see a whole tree.
 */
#ifndef GPUXML_FORMAT_XML_SCANNER_H
#define GPUXML_FORMAT_XML_SCANNER_H

#include "lib/stringinfo.h"

#include "format/xml/program.h"

/* Indexing on the host, for device_choose(). */
#define XML_INDEX_MS_PER_BYTE 1.2e-6

/* What the device was last given to do. */
typedef enum ScanStage
{
	SCAN_BETWEEN_WINDOWS,
	SCAN_LEXING,
	SCAN_INDEXING,
	SCAN_LISTING_ROWS,
	SCAN_CUTTING
} ScanStage;

typedef struct Scanner
{
	Run *run;
	Input *input;
	Source *source;
	const XmlProgram *program; /* NULL if it only checks */
	bool strict;

	ScanStage stage;
	Window *window;
	XmlView view;
	XmlLayout layout;
	XmlStatus *status; /* the backend's copy, with its tallies */
	size_t status_size;
	XmlFault fault; /* the first in the window, or FAULT_COUNT */
	const Part *fault_part;
	uint32 fault_offset;
	bool refilters;  /* the view ends where the prolog filter takes over */
	bool has_failed; /* just after the rows of this window */
	Problem problem;
	bool is_at_foreign_root; /* then the problem has only its place */

	/* What a window leaves to the next. */
	StringInfoData prefix;
	XmlOutside outside;
	XmlOrdinals ordinals;
	int64 last_document;
	uint32 skipped_documents;

	StringInfoData staging; /* for small uploads */
	DeviceBuffer *parts;
	DeviceBuffer *bits;
	DeviceBuffer *chunks;
	DeviceBuffer *chunk_counts;
	DeviceBuffer *chunk_words; /* transitions, and later depths */
	DeviceBuffer *lows;
	DeviceBuffer *nodes;
	DeviceBuffer *attributes;
	DeviceBuffer *shared_status;
	DeviceBuffer *code;
	DeviceBuffer *planes;
	DeviceBuffer *saved;
	DeviceBuffer *flat;
	DeviceBuffer *pool;
	DeviceBuffer *sums; /* of one task, and later the rows' counts */
	DeviceBuffer *rows;
	DeviceBuffer *chain;
	DeviceBuffer *kept;
} Scanner;

/* The arguments for a kernel's TREE_PARAMETERS. */
#define TREE_ARGUMENTS(s)                                                                          \
	(s)->window->buffer, (s)->nodes, (s)->attributes, (s)->code, (s)->planes, (s)->saved,          \
		(s)->shared_status, (s)->flat, (s)->pool, run_stop_flag((s)->run), (s)->view, (s)->layout

/* Tallies are numbered: the tables, and then the program's labels. */
static inline uint32 *
scanner_tally(const Scanner *s, uint32 number)
{
	return (uint32 *) (s->status + 1) + (size_t) number * XML_TALLY_WORDS;
}

/* scanner.c. A scanner lives in the run's context. */
extern Scanner *scanner_create(Run *run, const XmlProgram *program, bool strict);
extern void scanner_start(Scanner *s, Input *input, Source *source);

/*
 * Takes one step towards the next window's rows, as Parser.step does, and returns STEP_CELLS once
 * they are known. The end comes after the last window, or after one that has_failed.
 */
extern ParseStep scanner_step(Scanner *s);

/* Waits for the device, and copies the status from it. */
extern void scanner_read_status(Scanner *s);

/*
 * index.c. Queues the lexing of the window up to `end` in part `last_part`, which is a fault if
 * `truncated`; and then, once that is done, the building of its index.
 */
extern void queue_lexing(Scanner *s, int last_part, uint32 end, bool truncated);
extern void queue_indexing(Scanner *s);

/* tasks.c. Queues the program's tasks and the listing of rows; and then the search for the cut. */
extern void queue_rows(Scanner *s);
extern void queue_cut(Scanner *s);

/* Queues what has to precede each kernel that evaluates expressions. */
extern void empty_pool(Scanner *s);

/* carry.c */
extern Carry carry_prepare(Scanner *s);

/* failure.c. The first is called once the window has been indexed up to the fault. */
extern void fail_malformed(Scanner *s, XmlFault fault, const Part *part, uint32 offset);
extern void fail_in_paths(Scanner *s); /* if the status says so */
extern void fail_at_offset(Scanner *s, uint32 offset, Problem problem);
extern void fail_too_large(Scanner *s, uint32 offset);
extern bool fail_if_too_deep(Scanner *s);

/* The name that begins at an offset of the window, for a message. */
extern char *quotable_name(const Window *window, uint32 offset);

#endif
