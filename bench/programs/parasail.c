/*
 * Scores a query against each line of a file with parasail: BLOSUM62, gaps of 11 and 1. Prints the
 * seconds that the fastest of its profile searches took, then the sum of the scores.
 */
#include <string.h>

#include <parasail.h>
#include <parasail/matrices/blosum62.h>

#include "timing.h"

typedef struct Search
{
	parasail_pcreator_t *prepare;
	parasail_pfunction_t *align;
} Search;

static const Search searches[] = {
	{parasail_profile_create_sat, parasail_sw_striped_profile_sat},
	{parasail_profile_create_16, parasail_sw_striped_profile_16},
	{parasail_profile_create_16, parasail_sw_scan_profile_16},
};

int
main(int argc, char **argv)
{
	if (argc != 3)
	{
		fprintf(stderr, "usage: bench-parasail QUERY FILE\n");
		return 1;
	}

	char *targets = NULL;
	size_t room = 0;
	ssize_t size = getdelim(&targets, &room, '\0', checked(fopen(argv[2], "r")));
	double best = 0;
	long best_sum = 0;

	for (size_t i = 0; i < sizeof(searches) / sizeof(Search); i++)
	{
		double start = seconds();
		parasail_profile_t *profile =
			checked(searches[i].prepare(argv[1], (int) strlen(argv[1]), &parasail_blosum62));
		long sum = 0;

		for (const char *line = targets; line < targets + size; line++)
		{
			int length = (int) (strchr(line, '\n') - line);
			parasail_result_t *result = checked(searches[i].align(profile, line, length, 11, 1));

			sum += parasail_result_get_score(result);
			parasail_result_free(result);
			line += length;
		}
		parasail_profile_free(profile);

		double elapsed = seconds() - start;

		if (i == 0 || elapsed < best)
		{
			best = elapsed;
			best_sum = sum;
		}
	}
	printf("%.9f %ld\n", best, best_sum);
	free(targets);
	return 0;
}
