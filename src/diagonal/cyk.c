/* gpu_cyk(). */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"

#include "base/compat.h"
#include "diagonal/grammar.h"
#include "diagonal/targets.h"

/* A chart of this many Values takes 1 GB. */
#define MAX_CHART_VALUES (1 << 28)

/* A cell tries all of a symbol's pairs at each split, and cannot be cancelled. */
#define MAX_CELL_STEPS (1 << 25)

#define HOST_MS_PER_STEP 0.3e-6
#define USUAL_WORD_BYTES 4

extern const Diagonal diagonal_cyk;
extern const Diagonal diagonal_cyk_gang;

static const Method method = {
	.single = &diagonal_cyk, .ganged = &diagonal_cyk_gang, .max_ganged_size = NONE};

typedef struct Splitter
{
	Encoder encoder;
	const Grammar *grammar;
	uint32 max_words;
} Splitter;

static uint32
split_sentence(const Encoder *encoder, const char *text, uint32 length, void *into)
{
	const Splitter *splitter = (const Splitter *) encoder;
	uint32 *words = into;
	uint32 count = 0;

	for (const char *end = text + length; text < end; text++)
	{
		const char *word = text;

		while (text < end && !is_blank(*text))
			text++;
		if (text == word)
			continue;
		if (count == splitter->max_words)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("sentence is too long for this grammar"),
					errdetail("It may have at most %u words.", splitter->max_words));
		words[count] = grammar_word(splitter->grammar, word, text - word);

		/* One word that the grammar lacks settles the matter. */
		if (words[count++] == NONE)
		{
			words[0] = NONE;
			return 1;
		}
	}
	return count;
}

static uint32
max_words(const CykSymbol *symbols, uint32 count)
{
	uint32 blocks = sqrt((double) MAX_CHART_VALUES / 32 / count);
	uint32 pairs = 1;

	for (uint32 i = 0; i < count; i++)
		pairs = Max(pairs, symbols[i + 1].first_pair - symbols[i].first_pair);
	return Min(32 * blocks - 1, MAX_CELL_STEPS / pairs);
}

static double
host_ms(const Texts *sentences, const CykParameters *parameters)
{
	double words = (double) sentences->size / Max(sentences->count, 1) / USUAL_WORD_BYTES;
	double splits = words * words / 2 * (1 + words / 96);

	return HOST_MS_PER_STEP * sentences->count * splits * parameters->pairs;
}

PG_FUNCTION_INFO_V1(gpu_cyk);
Datum
gpu_cyk(PG_FUNCTION_ARGS)
{
	text *source = PG_GETARG_TEXT_PP(0);
	Grammar *grammar = grammar_parse(VARDATA_ANY(source), VARSIZE_ANY_EXHDR(source));
	CykParameters parameters;
	size_t size;
	const void *table = grammar_normalise(grammar, &parameters, &size);

	/* A word and the blank after it take at least two bytes, and become four. */
	Splitter splitter = {.encoder = {.encode = split_sentence, .growth = 2, .unit = sizeof(u32)},
						 .grammar = grammar,
						 .max_words = max_words(table, parameters.symbols)};
	Texts sentences;
	Targets targets;

	texts_from_array(&sentences, PG_GETARG_ARRAYTYPE_P(1));

	Solver *solver = solver_begin(fcinfo, &method, host_ms(&sentences, &parameters));

	buffer_set(solver->table, table, size);
	targets_begin(&targets, &sentences, solver, &splitter.encoder, &method, &parameters);

	ArrayType *accepted = targets_collect(&targets, BOOLOID);

	solver_end(solver);
	PG_RETURN_ARRAYTYPE_P(accepted);
}
