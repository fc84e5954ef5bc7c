/* Putting tuples into one local table, by the page route or by table_multi_insert(). */
#ifndef GPUXML_STORE_TABLE_WRITER_H
#define GPUXML_STORE_TABLE_WRITER_H

#include "access/heapam.h"

#include "store/load_state.h"
#include "store/pages.h"

typedef struct TableWriter
{
	LoadState *load;
	Relation rel;
	MemoryContext context;
	BulkInsertState bulk; /* may be NULL */
	TupleTableSlot **slots;
	uint32 slot_count;
	bool may_use_pages;
	bool used_pages;
	PageWriter pages;
} TableWriter;

extern void writer_begin(TableWriter *writer, LoadState *load, Relation rel, bool may_use_pages);

/*
 * Why these rows had better not begin the page route, or NULL. `group_bytes` also counts the rows
 * that are stored with them in other partitions. Once a table is on that route, it stays there.
 */
extern const char *writer_avoids_pages(const TableWriter *writer, const Rows *rows,
									   size_t group_bytes);

/* These store the rows and fill in their tids. For pages, they must have been through TOAST. */
extern void writer_insert_pages(TableWriter *writer, const Rows *rows);
extern void writer_insert_tuples(TableWriter *writer, const Rows *rows);

extern void writer_end(TableWriter *writer);

#endif
