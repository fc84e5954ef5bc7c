/* What the surveys of XML and of delimited text share: the summing up of values. */
#ifndef GPUXML_FORMAT_SURVEY_H
#define GPUXML_FORMAT_SURVEY_H

#include "kernels/survey/value_types.h"
#include "row/style.h"

/* An example is the start of a value, of up to this many bytes. */
#define EXAMPLE_SIZE 100

#define WHOLE_SOURCE PG_INT64_MAX

typedef struct SurveyOptions
{
	int64 sample_size; /* bytes of text, or WHOLE_SOURCE */
	ValueOptions values;
} SurveyOptions;

/* All the values of a path or field. */
typedef struct Values
{
	uint32 traits; /* with their clues; 0 if all are blank or NULL */
	uint32 longest;
	char *example; /* UTF-8: the first that is neither; or NULL */
} Values;

typedef struct ValueSurveyor ValueSurveyor;

/* In the current memory context. */
extern ValueSurveyor *value_surveyor_create(Run *run, const SurveyOptions *options);

/*
 * Queues the summing up of `count` cells. `owners` has a number below `owner_count` for each, or
 * NONE. If it is NULL, the cells are rows of `owner_count` columns. `scratch` may be NULL too.
 */
extern void value_survey_queue(ValueSurveyor *s, DeviceBuffer *text, DeviceBuffer *scratch,
							   DeviceBuffer *cells, uint32 count, DeviceBuffer *owners,
							   uint32 owner_count);

/* Waits, and returns a tally for each owner and then the one for bad cells. */
extern const ValueTally *value_survey_finish(ValueSurveyor *s);

/* Returns true if the values had no example and now can have one, which is then in *example. */
extern bool values_add_tally(Values *values, const ValueTally *tally, DeviceBuffer *cells,
							 Cell *example);
extern void values_merge(Values *into, const Values *from);

/* A copy of the whole characters among the first EXAMPLE_SIZE bytes. */
extern char *example_from(const char *text, uint32 size);

/* The traits of one value under no options, found in the backend. BUFFER_SLACK must follow it. */
extern uint32 traits_of(const char *text, uint32 size);

#endif
