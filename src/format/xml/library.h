/* What the callers of libxml2 share. No error may be raised while it is at work. */
#ifndef GPUXML_FORMAT_XML_LIBRARY_H
#define GPUXML_FORMAT_XML_LIBRARY_H

#include <libxml/globals.h>
#include <libxml/parser.h>

#include "miscadmin.h"

#if LIBXML_VERSION >= 21200
typedef const xmlError LibraryError;
#else
typedef xmlError LibraryError;
#endif

typedef struct LibraryHandler
{
	xmlStructuredErrorFunc function;
	void *argument;
} LibraryHandler;

/* The errors that matter also make a call fail. */
static inline void
library_ignore_error(void *unused, LibraryError *error)
{
}

/* Sets aside the error handler, which may be that of an XMLTABLE in progress. */
static inline LibraryHandler
library_enter(void)
{
	LibraryHandler saved = {xmlStructuredError, xmlStructuredErrorContext};

	xmlInitParser();
	xmlSetStructuredErrorFunc(NULL, library_ignore_error);
	return saved;
}

static inline void
library_leave(LibraryHandler saved)
{
	xmlSetStructuredErrorFunc(saved.argument, saved.function);
}

/* For callbacks: whether CHECK_FOR_INTERRUPTS() will raise an error once the library returns. */
static inline bool
library_should_stop(void)
{
	return (QueryCancelPending || ProcDiePending) && INTERRUPTS_CAN_BE_PROCESSED();
}

#endif
