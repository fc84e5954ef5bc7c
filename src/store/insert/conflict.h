/* The options on_conflict and conflict_columns, and the key that they mean in a table. */
#ifndef GPUXML_STORE_INSERT_CONFLICT_H
#define GPUXML_STORE_INSERT_CONFLICT_H

#include "utils/relcache.h"

#include "base/options.h"

typedef enum ConflictAction
{
	CONFLICT_ERROR,
	CONFLICT_SKIP,
	CONFLICT_UPDATE
} ConflictAction;

typedef struct ConflictOptions
{
	ConflictAction action;
	List *columns; /* String nodes, or NIL */
} ConflictOptions;

/* Fills in what the options give, and leaves the rest as it is. */
extern void conflict_options_read(ConflictOptions *into, Options *options);

/*
 * The unique index that decides what a conflict is. It is InvalidOid if conflicts are errors, or if
 * rows are skipped and the table has no primary key, in which case any constraint decides.
 */
extern Oid conflict_find_arbiter(const ConflictOptions *options, Relation rel);

#endif
