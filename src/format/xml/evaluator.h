/* Evaluates paths with libxml2, on the text of one row within the tags of its ancestors. */
#ifndef GPUXML_FORMAT_XML_EVALUATOR_H
#define GPUXML_FORMAT_XML_EVALUATOR_H

#include "lib/stringinfo.h"

#include "format/xml/program.h"

/*
 * libxml2 cannot be interrupted within one operator, and some take the square of the number of
 * nodes. These keep that well under a second.
 */
#define MAX_EVALUATED_BYTES (2 * 1024 * 1024)
#define MAX_EVALUATED_NODES 20000
#define MAX_EVALUATED_DEPTH 256

/* A row as a document of its own. */
typedef struct RowDocument
{
	StringInfoData text;
	uint32 depth; /* of the row, or of the element whose attribute it is; 0 for the document */
	const char *attribute; /* its name as it is written, or NULL */
} RowDocument;

typedef enum Evaluation
{
	EVALUATED_NOTHING,
	EVALUATED_NIL,
	EVALUATED_TEXT,
	EVALUATED_SEVERAL, /* for a column that takes one */
	EVALUATION_FAILED
} Evaluation;

typedef struct Evaluator Evaluator;

/* It lives in the current memory context, and frees what libxml2 holds when that goes. */
extern Evaluator *evaluator_create(const XmlProgram *program);

/* What the functions below have failed on. It has no place yet. */
extern Problem evaluator_problem(const Evaluator *evaluator);

/* Makes a row the one to evaluate paths on. Returns false if it is past a limit. */
extern bool evaluator_open(Evaluator *evaluator, const RowDocument *row);

/* Appends the text of a column's cell, if there is any. */
extern Evaluation evaluator_column(Evaluator *evaluator, uint32 column, StringInfo out);

/* Whether the row passes a table's filter. Returns false if it fails. */
extern bool evaluator_filter(Evaluator *evaluator, uint32 table, bool *passes);

#endif
