/* The table of formats. */
#ifndef GPUXML_FORMAT_FORMATS_H
#define GPUXML_FORMAT_FORMATS_H

#include "base/option_table.h"
#include "format/format.h"

typedef enum FormatKind
{
	FORMAT_XML,
	FORMAT_TSV,
	FORMAT_CSV,
	FORMAT_COUNT
} FormatKind;

typedef struct FormatEntry
{
	const char *name;  /* as in gpu_NAME_rows, COPY's gpu_NAME and the option `format` */
	const char *label; /* for messages */
	OptionScope scope;

	/* Typical of exports; the planner needs no more than the order of magnitude. */
	int bytes_per_row;
} FormatEntry;

extern const FormatEntry format_table[FORMAT_COUNT];

/* The FormatKind of this name, or -1. */
extern int format_named(const char *name);

/* Reads the format's options. Only XML has `tables`, and more than one shape. */
extern Format *format_make(FormatKind kind, const Shape *shapes, const XmlTable *tables, int count,
						   Options *options);

#endif
