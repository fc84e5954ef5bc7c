/* Values that the kernels leave to their type's input function. */
#ifndef GPUXML_ROW_CONVERT_H
#define GPUXML_ROW_CONVERT_H

#include "fmgr.h"
#include "utils/resowner.h"

#include "row/style.h"

/* How one column's text is read. */
typedef struct Converter
{
	FmgrInfo input;
	Oid parameter;
	int32 typmod;
	Oid base_type;
	const ValueOptions *style;
	bool is_number;
	bool checks_null;   /* a domain, which may refuse NULL */
	bool runs_any_code; /* it may reach functions that are not PostgreSQL's own */
} Converter;

/*
 * What lets the backend go on after an input function has raised an error. It opens when it is
 * first needed, and has to be closed before anything but converter_read() is done. Start it zeroed.
 */
typedef struct Guard
{
	ResourceOwner outer; /* NULL while closed */
	bool is_subtransaction;
} Guard;

extern void guard_close(Guard *guard);

extern void converter_init(Converter *converter, const Shape *shape, int column,
						   const ValueOptions *style);

/*
 * Reads UTF-8 text, or a NULL if `text` is NULL. Results are in the current memory context. If the
 * problem is `of_system`, the caller has to raise it at once.
 */
extern bool converter_read(Converter *converter, Guard *guard, const char *text, uint32 length,
						   Datum *value, Problem *problem);

#endif
