/* The start of a source, as text in the backend's memory. */
#include "postgres.h"

#include "miscadmin.h"

#include "api/suggest/suggestion.h"

static SampleDocument *
add_document(Sample *sample, Window *window, const Part *part)
{
	SampleDocument *document = palloc0(sizeof(SampleDocument));

	document->text = palloc(BUFFER_SLACK);
	document->where = window_locate_in(window, part, part->begin);
	sample->documents = lappend(sample->documents, document);
	return document;
}

/* Returns false if the sample is full. */
static bool
add_part(Sample *sample, Window *window, const Part *part, uint32 *room)
{
	SampleDocument *document = sample->documents != NIL ? llast(sample->documents) : NULL;
	uint32 size = Min(part->end - part->begin, *room);

	if (document == NULL || document->where.document != part->document)
	{
		if (*room == 0 || list_length(sample->documents) == MAX_SAMPLE_DOCUMENTS)
			return false;
		document = add_document(sample, window, part);
	}
	document->text = repalloc(document->text, (size_t) document->size + size + BUFFER_SLACK);
	memcpy(document->text + document->size, window->text + part->begin, size);
	document->size += size;
	memset(document->text + document->size, 0, BUFFER_SLACK);
	document->is_whole = part->ends && size == part->end - part->begin;
	*room -= size;
	return size == part->end - part->begin;
}

Sample
sample_take(Source *source, const InputOptions *options, uint32 size)
{
	Run *run = run_begin(device_host());
	Input *input = input_create(run, options);
	Sample sample = {.is_whole = true};

	input_start(input, source);
	for (Window *window = input_next(input, NULL); window != NULL;)
	{
		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < window->part_count && sample.is_whole; i++)
			sample.is_whole = add_part(&sample, window, &window->parts[i], &size);
		window =
			sample.is_whole ? input_next(input, &(Carry){.cut = window->end, .lines = -1}) : NULL;
	}
	input_stop(input);
	run_end(run);
	return sample;
}
