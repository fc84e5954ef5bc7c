/* Parses the start of a document a second time, on the host, to look ahead in it. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "read/sample.h"
#include "row/clean.h"

void
sample_rows(Format *format, const TypedShapes *shapes, const char *text, size_t size, bool is_cut,
			RowVisitor *visit, void *argument)
{
	Run *run = run_begin(device_host());
	MemoryContext caller = MemoryContextSwitchTo(run->context);
	Source *source =
		source_from_datum(PointerGetDatum(cstring_to_text_with_len(text, (int) size)), BYTEAOID);
	InputOptions options = {.encoding = "UTF8", .filter = format->input.filter};
	Cleaner **cleaners = palloc(shapes->count * sizeof(Cleaner *));
	CellBatch batch = {0};
	ParseStep step;

	for (int i = 0; i < shapes->count; i++)
		cleaners[i] =
			cleaner_create(run, shapes->types[i], shapes->shapes[i].column_count, &format->values);

	Input *input = input_create(run, &options);
	Parser *parser = format->open(format, run);

	parser->is_sample = true;
	input_keep_faults(input);
	input_start(input, source);
	parser->start(parser, input, source);
	while ((step = parser->step(parser, &batch)) != STEP_END)
	{
		CHECK_FOR_INTERRUPTS();
		if (step != STEP_CELLS)
			continue;

		HostCells cells = {.run = run,
						   .batch = &batch,
						   .columns = shapes->shapes[batch.shape].column_count,
						   .rows = batch.rows};

		cleaner_queue(cleaners[batch.shape], &batch);

		/* A row that reaches the cut may have lost the end of its last value. */
		for (uint32 row = 0; row < batch.rows; row++)
			if (!is_cut || !batch.window->last || row_span(&cells, row).end < batch.window->end)
				visit(argument, &cells, row);
	}
	MemoryContextSwitchTo(caller);
	run_end(run);
}
