/*
 * An error that has been found and not yet raised.
 *
 * Work is done ahead and out of order, but the error that a user sees has to be the first in the
 * source, at any batch size. So every stage records what it finds as a Problem, and the reader
 * raises it once the rows before it have gone out.
 */
#ifndef GPUXML_BASE_PROBLEM_H
#define GPUXML_BASE_PROBLEM_H

#include "kernels/lib/types.h"

/* A place in a source. */
typedef struct Location
{
	const char *file;
	int64 document;
	bool one_of_many; /* the source is an array, so messages should name the document */
	int64 line;
	int64 byte_offset; /* from 0, in the document as saved if it is UTF-8, after decompression */
} Location;

/* Strings are in the database encoding. */
typedef struct Problem
{
	int sqlstate;
	const char *message; /* NULL if there is no problem */
	const char *detail;  /* or NULL */
	const char *hint;    /* or NULL */
	const char *context; /* its place, in words; NULL until it is known */
	ErrorData *cause;    /* the error that it was made from, or NULL */

	/* It says nothing about the data, as with a limit or an unreadable file. */
	bool of_system;

	/*
	 * Problems are ordered by `offset`, in the window that they were found in, which is NONE until
	 * it is known. Counting lines costs more, so `where` is filled in only for one that is
	 * reported.
	 */
	uint32 offset;
	Location where;
} Problem;

extern Problem problem_make(int sqlstate, const char *message, const char *hint);

/* The same with no hint, allocated in the current memory context. */
extern Problem *problem_create(int sqlstate, const char *message);

/* From an error that was caught, or reported softly. */
extern Problem problem_from_error(ErrorData *error);

extern void problem_raise(const Problem *problem) __attribute__((noreturn));

/* For messages: `file "x", line 3`, `document 2, line 3` or `line 3`. */
extern char *location_text(const Location *where);

/* The start of text that should be UTF-8, in the database encoding, for a message. */
extern char *clip_value(const char *text, size_t length);

#endif
