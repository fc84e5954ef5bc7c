/* Values that the kernels leave to their type's input function. */
#ifndef GPUXML_ROW_CONVERT_H
#define GPUXML_ROW_CONVERT_H

#include "fmgr.h"
#include "utils/resowner.h"

#include "row/types.h"

/* How one column's text is read. */
typedef struct Converter
{
	const ColumnType *type;
	const ValueOptions *options;
	FmgrInfo input;
	Oid parameter;
	int32 typmod;
	bool checks_null;   /* a domain, which may refuse NULL */
	bool runs_any_code; /* it may reach functions that are not PostgreSQL's own */
	bool may_raise;     /* a bad value can raise an error, rather than be reported softly */
} Converter;

/*
 * What lets the backend go on after an input function has raised an error: a subtransaction, where
 * one is allowed. It opens when it is first needed, and has to be closed before anything but
 * converter_read() is done. Start it zeroed.
 */
typedef struct ErrorGuard
{
	ResourceOwner outer; /* NULL while closed */
	bool is_subtransaction;
} ErrorGuard;

extern void guard_close(ErrorGuard *guard);

/*
 * For PG_CATCH around all code that runs while a guard may be open. An error such as a cancel would
 * otherwise abort only the guard's subtransaction, and leave the session inside it.
 */
extern void guard_rethrow(ErrorGuard *guard, MemoryContext context) __attribute__((noreturn));

extern void converter_init(Converter *converter, const Shape *shape, const ColumnType *type,
						   const ValueOptions *options);

/*
 * Reads UTF-8 text in a style, or a NULL if `text` is NULL. Results are in the current memory
 * context. If the problem is `of_system`, the caller has to raise it at once.
 */
extern bool converter_read(Converter *converter, ErrorGuard *guard, ColumnStyle style,
						   const char *text, uint32 length, Datum *value, Problem *problem);

#endif
