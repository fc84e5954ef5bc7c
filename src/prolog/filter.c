/* The prolog filter. */
#include "postgres.h"

#include "prolog/filter.h"

struct Filter
{
	Stream stream;
};

Filter *
filter_create(MemoryContext context, const InputOptions *options)
{
	Filter *filter = MemoryContextAllocZero(context, sizeof(Filter));

	filter->stream.context = context;
	return filter;
}

Stream *
filter_begin(Filter *filter, Stream *from, const FilterStart *start)
{
	stream_begin(&filter->stream, NULL);
	stream_fail(&filter->stream, ERRCODE_FEATURE_NOT_SUPPORTED,
				"DTDs and declared encodings are not supported");
	return &filter->stream;
}

bool
filter_stepped_aside(const Filter *filter)
{
	return false;
}

const Shift *
filter_take_shifts(Filter *filter, int *count)
{
	*count = 0;
	return NULL;
}
