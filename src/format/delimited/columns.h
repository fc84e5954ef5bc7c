/* The columns that TSV or CSV is read into, and the options that say where their values are. */
#ifndef GPUXML_FORMAT_DELIMITED_COLUMNS_H
#define GPUXML_FORMAT_DELIMITED_COLUMNS_H

#include "format/delimited/names.h"
#include "format/delimited/style.h"
#include "format/unknown.h"
#include "kernels/delimited/extras_types.h"

/* The columns that a document's fields go to. */
typedef struct FieldMap
{
	/* NONE skips a field. Those that `unknown_into` takes are numbered on from the last column. */
	uint32 *columns;
	uint32 count;
	bool lacks_columns;

	/* The keys of the fields that `unknown_into` takes, as ExtrasPart.keys has them. */
	const char *keys;
	uint32 keys_size;
	uint32 key_count;
} FieldMap;

typedef struct Columns
{
	const Shape *shape;
	uint32 *roles;         /* a ColumnRole for each */
	const char **headings; /* from the option `headings`, in UTF-8, or NULL */
	char *categories;      /* pg_type.typcategory */
	bool *has_sequence;    /* its default comes from one */
	Names *names;
	int field_columns; /* how many have ROLE_FIELD */
	bool has_headings;
	FieldMap by_position;
	Unknown unknown;
} Columns;

/* Reads `headings`, `unknown` and `unknown_into`, and checks the style's `fields`. */
extern void columns_init(Columns *columns, const Shape *shape, const Style *style,
						 Options *options);

/* Whether a header has to name a column. */
extern bool column_is_required(const Columns *columns, int column);

#endif
