/* Launches the kernels of kernels/filter/filter.cl. */
#include "postgres.h"

#include "kernels/filter/condition_types.h"
#include "launch/filter/filter.h"
#include "row/filter.h"

struct TupleFilter
{
	Run *run;
	DeviceBuffer *program;
	DeviceBuffer *words;
	DeviceBuffer *counts;
	DeviceBuffer *tally;
	DeviceBuffer *passed_tuples[2];
	DeviceBuffer *passed_rows[2];

	/* What was queued. */
	DeviceBuffer *tuples;
	DeviceBuffer *formed;
	uint32 rows;
};

TupleFilter *
tuple_filter_create(Run *run)
{
	TupleFilter *filter = MemoryContextAlloc(run->context, sizeof(TupleFilter));

	*filter = (TupleFilter){.run = run,
							.program = buffer_create(run),
							.words = buffer_create(run),
							.counts = buffer_create(run),
							.tally = buffer_create(run),
							.passed_tuples = {buffer_create(run), buffer_create(run)},
							.passed_rows = {buffer_create(run), buffer_create(run)}};
	return filter;
}

void
tuple_filter_set(TupleFilter *filter, const StringInfoData *program)
{
	buffer_set(filter->program, program->data, program->len);
}

void
tuple_filter_queue(TupleFilter *filter, DeviceBuffer *tuples, DeviceBuffer *formed, uint32 rows,
				   uint32 wanted_clues)
{
	buffer_reserve(filter->words, (rows + (size_t) 1) * sizeof(uint32));
	buffer_reserve(filter->counts, (rows + (size_t) 1) * sizeof(uint32));
	buffer_fill(filter->tally, FILTER_TALLY_WORDS, 0);
	launch_filter_test(filter->run, rows, filter->program, tuples, formed, filter->words,
					   filter->counts, filter->tally, ~CLUE_ANY | wanted_clues);
	scan(filter->run, filter->words, rows, SCAN_SUM);
	scan(filter->run, filter->counts, rows, SCAN_SUM);
	filter->tuples = tuples;
	filter->formed = formed;
	filter->rows = rows;
}

bool
tuple_filter_take(TupleFilter *filter, int set, PassedTuples *passed)
{
	DeviceBuffer *tuples = filter->passed_tuples[set];
	DeviceBuffer *formed = filter->passed_rows[set];
	uint32 tally[FILTER_TALLY_WORDS];

	buffer_get(filter->tally, 0, sizeof(tally), tally);

	/* That a number has a decimal point is the one thing to be learnt without seeing its row. */
	if (tally[FILTER_TALLY_FLAGS] & ~CLUE_NOT_COMMA)
		return false;
	*passed = (PassedTuples){.rows = scan_total(filter->counts, filter->rows),
							 .flags = tally[FILTER_TALLY_FLAGS]};
	if (passed->rows > filter->rows)
		elog(ERROR, "the device kept more rows than it had");
	if (passed->rows == 0)
		return true;

	passed->size = (size_t) scan_total(filter->words, filter->rows) * sizeof(uint64);
	buffer_reserve(tuples, passed->size);
	buffer_reserve(formed, passed->rows * sizeof(FormedRow));
	launch_filter_gather(filter->run, filter->rows, filter->tuples, filter->formed, filter->words,
						 filter->counts, tuples, formed);
	buffer_download(tuples, 0, passed->size);
	buffer_download(formed, 0, passed->rows * sizeof(FormedRow));
	run_wait(filter->run);
	passed->tuples = buffer_host(tuples);
	passed->formed = buffer_host(formed);
	return true;
}
