/* The table of the types that the reader knows more about than their input function. */
#ifndef GPUXML_ROW_TYPES_H
#define GPUXML_ROW_TYPES_H

#include "kernels/tuple/tuple_types.h"
#include "row/style.h"

/* Types of one family are spelled in the same styles. */
typedef enum TypeFamily
{
	FAMILY_NONE,
	FAMILY_INTEGER,
	FAMILY_DECIMAL,
	FAMILY_MONEY,
	FAMILY_DATE
} TypeFamily;

typedef struct TypeEntry
{
	Oid oid;
	FieldKind kind;
	TypeFamily family;

	/* Puts a typmod in the field. False if kernels cannot apply it. NULL if the type has none. */
	bool (*apply_typmod)(Field *field, int32 typmod);
} TypeEntry;

typedef enum Container
{
	CONTAINER_NONE,
	CONTAINER_ARRAY,
	CONTAINER_RANGE
} Container;

/* A column's type, and what the options say about its values. */
typedef struct ColumnType
{
	const Column *column;
	Container container;
	Oid value_type;         /* the base type of the column, or of its elements or bounds */
	int32 typmod;           /* of value_type */
	const TypeEntry *entry; /* of value_type; its oid is InvalidOid if the table lacks that */
	bool has_constraints;   /* the column is of a domain that has some */
	bool has_inner_domain;  /* its elements or bounds are of a domain */

	const char *pattern;  /* from the option `formats`, or NULL */
	bool is_styled;       /* its numbers or dates are read in a style */
	ColumnStyle style;    /* STYLE_OPEN if each document settles its own */
	bool cleans_elements; /* trim, null or missing apply to the elements of its arrays */
} ColumnType;

/* An array by column. It raises an error if the options do not suit a column's type. */
extern ColumnType *column_types(const Shape *shape, const ValueOptions *options);

static inline bool
holds_dates(const ColumnType *type)
{
	return type->entry->family == FAMILY_DATE;
}

static inline bool
holds_strings(const ColumnType *type)
{
	return type->column->is_string || type->entry->kind == FIELD_TEXT ||
		   type->entry->kind == FIELD_PADDED;
}

#endif
