/*
 * Sources, and the windows of UTF-8 text that parsers read from them.
 *
 *   Source ──► members (archives, codecs) ──► transcode ──► the format's filter ──► Window
 *
 * A Source is a sequence of documents: one value, an array's elements or a pattern's files, and in
 * place of an archive its members.
 */
#ifndef GPUXML_IO_INPUT_H
#define GPUXML_IO_INPUT_H

#include "base/options.h"
#include "base/problem.h"
#include "device/device.h"
#include "io/filter.h"

typedef struct Source Source;

/* The `source` argument, which is not NULL. Checks its type and the caller's rights. */
extern Source *source_from_datum(Datum value, Oid type);

/* The server files that a pattern matches, as for gpu_file(). Checks the caller's rights. */
extern Source *source_from_files(const char *pattern);

/* Its two halves, for a foreign table: the rights are those of whoever named the files. */
extern void source_check_file_rights(void);
extern Source *source_from_granted_files(const char *pattern);

/* One document, read as bytea is. read() returns 0 at the end. */
extern Source *source_from_callback(size_t (*read)(void *argument, char *into, size_t size),
									void *argument);

/* Stored bytes in all, or -1 if unknown; and a guess at the bytes of text, for device_choose(). */
extern int64 source_size(const Source *source);
extern double source_text_estimate(Source *source);

/* Whether it can be read more than once, as all but a client's stream can. */
extern bool source_can_repeat(const Source *source);

/* For ereport(): hints at gpu_file if the source is one line of text that looks like a path. */
extern bool source_looks_like_path(const Source *source);

typedef struct InputOptions
{
	char *encoding;
	List *members;    /* patterns for the names to read in archives; or NIL for all */
	int64 *documents; /* the numbers of those to read, ascending; or NULL for all */
	int document_count;
	const FilterKind *filter; /* or NULL */

	/* If not 0, a document ends after this many bytes of text, even within a character. */
	int64 head_size;
} InputOptions;

/* Reads `encoding`, `members` and `documents`. */
extern void input_options_read(InputOptions *into, Options *options);

/* The bytes of one document that are in a window. */
typedef struct Part
{
	uint32 begin; /* offsets into the window's buffer; parts follow each other with no gap */
	uint32 end;
	bool starts;        /* the document's first byte after any byte order mark is at `begin` */
	bool ends;          /* the document ends at `end` */
	int64 document;     /* from 1, counting members, and NULL elements, which have no part */
	const char *file;   /* in the database encoding, or NULL */
	const char *member; /* its name within an archive, with which `file` ends; or NULL */
	int64 line;         /* the line that `begin` is on, from 1 */
	int64 offset; /* bytes of the document's text before `begin`, counting a byte order mark */

	/* The input's own. */
	uint32 filtered_end; /* the bytes before this have been through the filter */
	bool encoding_fixed;
	int first_shift;
	int shift_count;
} Part;

/*
 * One batch of text, uploaded (or queued to be). Text that needed no transcoding is not validated:
 * that is the kernels' work. Bytes outside [begin, end) are readable but arbitrary.
 */
typedef struct Window
{
	DeviceBuffer *buffer;
	const char *text; /* buffer_host(buffer) */
	uint32 begin;     /* where the prefix starts, at least 64; parts[0].begin if there is none */
	uint32 end;       /* below 2^31 */
	Part *parts;      /* at least one; an empty document has an empty part */
	int part_count;
	bool last; /* the source ends here */
} Window;

typedef struct Input Input;

/* An input lives in run->context, and can read any number of sources, one after another. */
extern Input *input_create(Run *run, const InputOptions *options);
extern void input_start(Input *input, Source *source);

/* Just after input_start(): this source's first windows are small. */
extern void input_begin_small(Input *input);

/*
 * From the next window on: about `batch` new bytes instead of run_batch_size(), and never so many
 * that the parts hold more than `most`, which must be more than the carry and four batches or more.
 */
extern void input_set_sizes(Input *input, size_t batch, size_t most);

/* What a parser wants to see again. */
typedef struct Carry
{
	uint32 cut;         /* the window's bytes from here on open the next one; >= parts[0].begin */
	int64 lines;        /* line ends from the start of the part that holds `cut` up to it, or -1
						 * to have them counted on the host */
	const char *prefix; /* bytes to put in front of them, which belong to no part */
	uint32 prefix_size;
} Carry;

/*
 * The first window (carry is NULL) or the next, or NULL if the source has no documents or nothing
 * follows. It holds the carry and about run_batch_size() new bytes, or as many as were carried if
 * that is more, so a parser that finds no whole record just asks again with the same cut. The
 * parser enforces gpuxml.max_record_size. A part with `ends` set that ends at or before the cut is
 * not carried.
 *
 * The window before this one stays valid, for locating errors in rows that are still being stored.
 * A fault in the source (a truncated archive, bytes invalid in the encoding, a bad DTD) first ends
 * a window just before it, and is raised by the next call.
 */
extern Window *input_next(Input *input, const Carry *carry);

#define DOCUMENT_HEAD_SIZE ((size_t) 1024 * 1024)

/*
 * The first DOCUMENT_HEAD_SIZE bytes of text in the document of a part of the current window, or
 * fewer if it ends or has a fault before that. They are valid until the next call on the input.
 */
extern const char *input_head(Input *input, const Part *part, size_t *size);

/* Whether the next input_next() would meet such a fault. */
extern bool input_is_at_fault(const Input *input);

/*
 * The filter judges by a document's start whether it is needed. When the kernels meet something
 * further on that needs it, this sends everything from that offset of the current window through
 * it, starting with the next input_next(). Returns false if those bytes have been through already.
 */
extern bool input_filter_from(Input *input, uint32 offset);

/*
 * For gpu_xml_check: makes input_next() return NULL at a fault in the data instead of raising it.
 * input_fault() then gives the message and place, or returns NULL if there was none.
 */
extern void input_keep_faults(Input *input);
extern const char *input_fault(Input *input, Location *where);

/* Stored bytes consumed so far, on the scale of source_size(). */
extern int64 input_progress(const Input *input);

/* Closes files and stops threads. The input can be started again. */
extern void input_stop(Input *input);

/* The part that holds an offset. An offset between two parts belongs to the later one. */
extern const Part *window_part(const Window *window, uint32 offset);

/*
 * Counts lines on the host (LF, CRLF, lone CR). Calls in ascending order take linear time in all.
 */
extern Location window_locate(Window *window, uint32 offset);

/* The line ends between two offsets of one part. A task may call this and window_part(). */
extern uint32 window_count_lines(const Window *window, const Part *part, uint32 begin, uint32 end);

/* window_locate() within a given part, which can name a document's very end, or an empty one. */
extern Location window_locate_in(Window *window, const Part *part, uint32 offset);

#endif
