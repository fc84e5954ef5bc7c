/* The row and column paths of a call, compiled for the kernels. */
#ifndef GPUXML_FORMAT_XML_PROGRAM_H
#define GPUXML_FORMAT_XML_PROGRAM_H

#include "format/format.h"
#include "format/unknown.h"
#include "format/xml/full_xpath.h"

/* What the messages of a call need to know about a column or a row path. */
typedef struct PathLabel
{
	const char *column;  /* NULL for a row path */
	const char *path;    /* NULL for a column that is matched by name */
	FullPath *full_path; /* what libxml2 evaluates: all of a column's path, or a filter of rows */
} PathLabel;

typedef struct XmlProgram
{
	char *bytes; /* what the device gets; the arrays below lie in it */
	size_t size;
	XmlLayout layout;
	XmlBranch *branches;
	XmlTask *tasks;
	XmlColumn *columns;
	XmlRowSet *tables;
	PathLabel *labels; /* of the columns, and then of the row paths */
	uint32 column_count;
	uint32 plane_count;
	uint32 set_equalities; /* how many tests are "=" between two paths */
	bool may_nest;         /* values can lie within each other to any depth */
	bool shares_values;    /* many contexts can read one element's */
	bool has_full_paths;
	uint8 wants_text; /* as in XmlView */
	bool wants_files;
	bool has_shared_columns;
} XmlProgram;

/* `namespaces` is the option's value, or NULL. */
extern XmlProgram *program_compile(const Shape *shapes, const XmlTable *tables, int count,
								   const JsonbValue *namespaces, const Unknown *unknown);

#endif
