/* The index entries of a load's rows. */
#include "postgres.h"

#include "store/index/indexes.h"

struct IndexLoad
{
	EState *estate;
};

struct Indexes
{
	ResultRelInfo *info;
	const char *slow_reason;
};

IndexLoad *
index_load_begin(EState *estate)
{
	IndexLoad *load = palloc(sizeof(IndexLoad));

	load->estate = estate;
	return load;
}

void
index_load_batch(IndexLoad *load, Reader *reader, const TupleBatch *batch, const char *format,
				 const char *table)
{
}

void
index_load_flush(IndexLoad *load)
{
}

Indexes *
indexes_begin(IndexLoad *load, ResultRelInfo *info, const char *row_by_row)
{
	Indexes *indexes = palloc(sizeof(Indexes));

	*indexes = (Indexes){info, info->ri_NumIndices > 0 ? row_by_row : NULL};
	return indexes;
}

void
indexes_add(Indexes *indexes, const Rows *rows)
{
}

bool
indexes_need_rows(const Indexes *indexes)
{
	return indexes->info->ri_NumIndices > 0;
}

const char *
indexes_slow_reason(const Indexes *indexes)
{
	return indexes->slow_reason;
}
