/*
 * usage: bench-hyperscan KEYWORDS.txt TEXTS.tsv all|first
 *
 * Scans texts that are already in memory, on one thread, for all the keywords in each or only for
 * the first. Prints the seconds of the scan alone, and the number of texts that have a keyword.
 */
#include <hs/hs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

typedef struct Lines
{
	char *bytes;
	const char **starts;
	size_t *lengths;
	unsigned count;
} Lines;

typedef struct Scan
{
	bool stops;
	bool found;
} Scan;

static void
require(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "bench-hyperscan: %s failed\n", what);
	exit(EXIT_FAILURE);
}

/* Each line, less its first field if it has two. */
static Lines
read_lines(const char *path)
{
	FILE *file = fopen(path, "rb");
	struct stat status;

	require(file != NULL && stat(path, &status) == 0, path);

	size_t size = status.st_size;
	Lines lines = {malloc(size), calloc(size, sizeof(char *)), calloc(size, sizeof(size_t)), 0};

	require(lines.bytes != NULL && lines.starts != NULL && lines.lengths != NULL, "malloc");
	require(fread(lines.bytes, 1, size, file) == size && fclose(file) == 0, path);
	for (char *at = lines.bytes, *end; (end = memchr(at, '\n', lines.bytes + size - at)) != NULL;
		 at = end + 1)
	{
		const char *tab = memchr(at, '\t', end - at);
		const char *start = tab != NULL ? tab + 1 : at;

		lines.starts[lines.count] = start;
		lines.lengths[lines.count++] = end - start;
	}
	return lines;
}

static void
free_lines(Lines lines)
{
	free(lines.bytes);
	free(lines.starts);
	free(lines.lengths);
}

static hs_database_t *
compile(const char *path)
{
	Lines keywords = read_lines(path);
	unsigned *ids = calloc(keywords.count + 1, sizeof(unsigned));
	hs_database_t *database;
	hs_compile_error_t *error;

	require(ids != NULL, "malloc");
	for (unsigned i = 0; i < keywords.count; i++)
		ids[i] = i;
	require(hs_compile_lit_multi(keywords.starts, NULL, ids, keywords.lengths, keywords.count,
								 HS_MODE_BLOCK, NULL, &database, &error) == HS_SUCCESS,
			"hs_compile_lit_multi");
	free(ids);
	free_lines(keywords);
	return database;
}

static int
on_match(unsigned id, unsigned long long from, unsigned long long to, unsigned flags, void *context)
{
	Scan *scan = context;

	scan->found = true;
	return scan->stops;
}

int
main(int argc, char **argv)
{
	require(argc == 4, "reading the arguments");

	hs_database_t *database = compile(argv[1]);
	Lines texts = read_lines(argv[2]);
	Scan scan = {.stops = strcmp(argv[3], "first") == 0};
	hs_scratch_t *scratch = NULL;
	struct timespec start, end;
	unsigned found = 0;

	require(hs_alloc_scratch(database, &scratch) == HS_SUCCESS, "hs_alloc_scratch");
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (unsigned i = 0; i < texts.count; i++)
	{
		scan.found = false;
		hs_scan(database, texts.starts[i], texts.lengths[i], 0, scratch, on_match, &scan);
		found += scan.found;
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.9f %u\n",
		   (double) (end.tv_sec - start.tv_sec) + (double) (end.tv_nsec - start.tv_nsec) / 1e9,
		   found);
	free_lines(texts);
	return EXIT_SUCCESS;
}
