/* What stands in each field of a source of TSV or CSV. */
#ifndef GPUXML_FORMAT_DELIMITED_SURVEY_H
#define GPUXML_FORMAT_DELIMITED_SURVEY_H

#include "format/survey.h"

typedef struct DelimitedSurvey
{
	Values *fields;
	int64 rows;
	bool is_whole; /* the sample was the entire source */

	/*
	 * The bad row that it stopped at, if that has a message; and how many fields the row seems to
	 * have. Delimiters in quotes count too, so that may be too many.
	 */
	Problem problem;
	uint32 bad_width;
} DelimitedSurvey;

/*
 * Reads rows of `width` fields as a load with these options would, by position. With `on_error` it
 * passes over bad rows.
 */
extern DelimitedSurvey delimited_survey(Source *source, bool csv, uint32 width, Jsonb *load_options,
										const SurveyOptions *options);

#endif
