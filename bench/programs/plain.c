/*
 * Sorting, tridiagonal systems and CYK in plain C on one thread. Prints the seconds that the work
 * took, then a digest of its result. bench/workloads/diagonal.py makes the same inputs in SQL.
 */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "timing.h"

#define PRIME 2147483647
#define DIGEST_STEP 997

static int64_t seed;

static int32_t
number(int64_t i)
{
	int64_t x = (i * 1103515245 + seed) % PRIME;

	return (int32_t) (x * x % PRIME);
}

static int
compare(const void *a, const void *b)
{
	return (*(const int32_t *) a > *(const int32_t *) b) -
		   (*(const int32_t *) a < *(const int32_t *) b);
}

static void
sort(long count)
{
	int32_t *keys = checked(malloc(count * sizeof(int32_t)));
	long digest = 0;

	for (long i = 0; i < count; i++)
		keys[i] = number(i);

	double start = seconds();

	qsort(keys, count, sizeof(int32_t), compare);

	double elapsed = seconds() - start;

	for (long i = 0; i < count; i += DIGEST_STEP)
		digest += keys[i] * (i % 100);
	printf("%.9f %ld\n", elapsed, digest);
	free(keys);
}

/* The Thomas algorithm. The solution replaces the right-hand side. */
static void
tridiagonal(long systems, long size)
{
	long count = systems * size;
	double *lower = checked(malloc(4 * count * sizeof(double)));
	double *diagonal = lower + count;
	double *upper = diagonal + count;
	double *x = upper + count;
	double digest = 0;

	for (long i = 0; i < count; i++)
	{
		double fraction = (double) number(i) / PRIME;

		lower[i] = fraction;
		diagonal[i] = 2 + fraction;
		upper[i] = fraction - 1;
		x[i] = 1 - 3 * fraction;
	}

	double start = seconds();

	for (long first = 0; first < count; first += size)
	{
		upper[first] /= diagonal[first];
		x[first] /= diagonal[first];
		for (long i = first + 1; i < first + size; i++)
		{
			double inverse = 1 / (diagonal[i] - lower[i] * upper[i - 1]);

			upper[i] *= inverse;
			x[i] = (x[i] - lower[i] * x[i - 1]) * inverse;
		}
		for (long i = first + size - 2; i >= first; i--)
			x[i] -= upper[i] * x[i + 1];
	}

	double elapsed = seconds() - start;

	for (long i = 0; i < count; i += DIGEST_STEP)
		digest += fabs(x[i]);
	printf("%.9f %.0f\n", elapsed, digest * 1e5);
	free(lower);
}

/* Symbol s derives word s % VOCABULARY, and rule r has the head r % SYMBOLS. */
#define SYMBOLS 32
#define RULES 128
#define WORDS 32
#define VOCABULARY 10

static bool
derives(const int *words, const int *lefts, const int *rights)
{
	static bool chart[WORDS + 1][WORDS][SYMBOLS];

	memset(chart, 0, sizeof(chart));
	for (int i = 0; i < WORDS; i++)
		for (int s = words[i]; s < SYMBOLS; s += VOCABULARY)
			chart[1][i][s] = true;
	for (int length = 2; length <= WORDS; length++)
		for (int i = 0; i + length <= WORDS; i++)
			for (int k = 1; k < length; k++)
				for (int r = 0; r < RULES; r++)
					chart[length][i][r % SYMBOLS] |=
						chart[k][i][lefts[r]] & chart[length - k][i + k][rights[r]];
	return chart[WORDS][0][0];
}

static void
cyk(long sentences)
{
	int lefts[RULES], rights[RULES], words[WORDS];
	long digest = 0;

	for (int r = 0; r < RULES; r++)
	{
		lefts[r] = number(2 * r) % SYMBOLS;
		rights[r] = number(2 * r + 1) % SYMBOLS;
	}

	double start = seconds();

	for (long sentence = 1; sentence <= sentences; sentence++)
	{
		for (int i = 0; i < WORDS; i++)
			words[i] = number(sentence * WORDS + i) % VOCABULARY;
		digest += derives(words, lefts, rights) ? sentence : 0;
	}
	printf("%.9f %ld\n", seconds() - start, digest);
}

int
main(int argc, char **argv)
{
	long count = argc > 3 ? strtol(argv[3], NULL, 10) : 0;

	seed = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	if (argc == 4 && strcmp(argv[2], "sort") == 0)
		sort(count);
	else if (argc == 4 && strcmp(argv[2], "cyk") == 0)
		cyk(count);
	else if (argc == 5 && strcmp(argv[2], "tridiagonal") == 0)
		tridiagonal(count, strtol(argv[4], NULL, 10));
	else
	{
		fprintf(stderr, "usage: bench-plain SEED sort KEYS | cyk SENTENCES | "
						"tridiagonal SYSTEMS SIZE\n");
		return 1;
	}
	return 0;
}
