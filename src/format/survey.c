/* Launches the kernel that sums up values. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "format/survey.h"
#include "kernels/survey/traits.h"
#include "launch/survey/values.h"

/* Cells for each work-item. Those of one column lie apart, so a CPU takes what its cache holds. */
#define GPU_RUN 32
#define CPU_RUN 8192
#define CPU_COLUMN_RUN 256

struct ValueSurveyor
{
	Run *run;
	ValueSyntax syntax;
	DeviceBuffer *words;
	DeviceBuffer *tallies;
};

static Separator
separator_of(const char *text)
{
	Separator separator = {.size = text != NULL ? strlen(text) : 0};

	if (text != NULL)
		memcpy(&separator.bytes, text, separator.size);
	return separator;
}

ValueSurveyor *
value_surveyor_create(Run *run, const SurveyOptions *options)
{
	const ValueOptions *given = &options->values;
	ValueSurveyor *s = palloc0(sizeof(ValueSurveyor));
	List *words = list_concat_copy(given->nulls, given->missing);
	StringInfoData bytes;
	ListCell *cell;

	s->run = run;
	s->words = buffer_create(run);
	s->tallies = buffer_create(run);
	s->syntax = (ValueSyntax){
		.numbers = {.decimal = separator_of(given->decimal),
					.thousands = separator_of(given->thousands),
					.is_exact = given->is_exact},
		.null_count = list_length(given->nulls),
		.word_count = list_length(words),
		.trims = given->trims,
		.keeps_blanks = given->is_exact,
	};
	initStringInfo(&bytes);
	foreach (cell, words)
	{
		appendStringInfoChar(&bytes, (char) strlen(lfirst(cell)));
		appendStringInfoString(&bytes, lfirst(cell));
	}
	buffer_set(s->words, bytes.data, bytes.len + 1);
	return s;
}

void
value_survey_queue(ValueSurveyor *s, DeviceBuffer *text, DeviceBuffer *scratch, DeviceBuffer *cells,
				   uint32 count, DeviceBuffer *owners, uint32 owner_count)
{
	uint32 width = owners != NULL ? 1 : owner_count;
	size_t size = ((size_t) owner_count + 1) * sizeof(ValueTally);
	ValuePlan plan = {.count = count,
					  .owner_count = owner_count,
					  .has_owners = owners != NULL,
					  .run = s->run->gpu_shape ? GPU_RUN
							 : owners != NULL  ? CPU_RUN
											   : CPU_COLUMN_RUN};

	buffer_fill(s->tallies, size / sizeof(uint32), 0);
	launch_survey_values(s->run, (count / width + plan.run - 1) / plan.run * width, text, scratch,
						 cells, owners, s->words, s->tallies, s->syntax, plan);
	buffer_download(s->tallies, 0, size);
}

const ValueTally *
value_survey_finish(ValueSurveyor *s)
{
	run_wait(s->run);
	return buffer_host(s->tallies);
}

bool
values_add_tally(Values *values, const ValueTally *tally, DeviceBuffer *cells, Cell *example)
{
	values->traits |= tally->traits;
	values->longest = Max(values->longest, tally->longest);
	if (values->example != NULL || tally->first == 0)
		return false;
	buffer_get(cells, (size_t) ~tally->first * sizeof(Cell), sizeof(Cell), example);
	return true;
}

void
values_merge(Values *into, const Values *from)
{
	into->traits |= from->traits;
	into->longest = Max(into->longest, from->longest);
	if (into->example == NULL)
		into->example = from->example;
}

char *
example_from(const char *text, uint32 size)
{
	return pnstrdup(text, pg_encoding_verifymbstr(PG_UTF8, text, (int) Min(size, EXAMPLE_SIZE)));
}

uint32
traits_of(const char *text, uint32 size)
{
	ValueSyntax syntax = {0};

	return value_traits((const u8 *) text, size, &syntax, NULL);
}
