/*
 * CYK recognition. A stage is a length of span. For each symbol and length, the chart has a bit for
 * each place where the symbol derives that many words. So a cell tries a rule at 32 places at once.
 * A task's input is its words, a u32 each.
 */
#include "kernels/diagonal/cyk_types.h"

typedef u32 Element;

#include "kernels/diagonal/vector.h"

typedef Vector Value;
typedef CykParameters Parameters;
typedef u8 Result;

#define LOCAL_BYTES 16384
#define GROUP_LANES 64

#include "kernels/diagonal/problem.h"

/* The Values that have a place for a span of this length. */
INLINE u32
blocks_for(const Problem *problem, u32 length)
{
	return (problem->size - length) / 32 + 1;
}

/* Where the spans of one word lie; longer ones follow. The odd pitch spreads a GPU's banks. */
INLINE u32
chart_row(const Problem *problem, u32 block, u32 symbol)
{
	return (block * problem->parameters.symbols + symbol) * (problem->size | 1);
}

INLINE u64
state_size(const Problem *problem)
{
	return (u64) divide_up(problem->size, 32) * problem->parameters.symbols * (problem->size | 1);
}

INLINE u32
stage_count(const Problem *problem)
{
	return problem->size + 1;
}

/* `level` is the length. A last stage reads the answer. */
INLINE Stage
stage_of(const Problem *problem, u32 number)
{
	Parameters grammar = problem->parameters;
	Stage stage = {.width = 1, .cost = 10, .level = number + 1};

	if (number < problem->size)
	{
		stage.width = grammar.symbols * blocks_for(problem, stage.level);
		stage.cost +=
			number == 0 ? 100 * problem->lanes : number * divide_up(grammar.pairs, grammar.symbols);
	}
	return stage;
}

INLINE Vector
spans_of_one_word(const Problem *problem, u32 block, GLOBAL const u32 *words, u32 word_count)
{
	Vector found = splat(0);

	for (u32 lane = 0; word_count > 0 && lane < problem->task_count; lane++)
	{
		Task task = problem->tasks[lane];
		GLOBAL const u32 *sentence = (GLOBAL const u32 *) (problem->input + task.input);
		u32 bits = 0;

		for (u32 i = block * 32; i < MIN(block * 32 + 32, task.size); i++)
			bits |= (u32) (words[find_owner(words, word_count, sentence[i])] == sentence[i])
					<< i % 32;
		LANE_OF(found, lane) = bits;
	}
	return found;
}

/* A left part of k words needs its right part k places on, which may lie across two blocks. */
INLINE Vector
spans_of_pair(const Problem *problem, u32 block, u32 length, u32 pair)
{
	u32 left = chart_row(problem, block, pair % (1 << CYK_SYMBOL_BITS)) - 1;
	Vector found = splat(0);

	for (u32 skip = 0; skip * 32 < length; skip++)
	{
		u32 right = chart_row(problem, block + skip, pair >> CYK_SYMBOL_BITS) + length - 1;
		u32 beyond = right + chart_row(problem, 1, 0);
		u32 k = MAX(skip * 32, 1);
		u32 end = MIN(skip * 32 + 32, length);

		/* From this k on, a right part can begin in the next block. */
		u32 places = problem->size - length;
		u32 crossing = MAX(32 * (block + skip + 1), places) - places;

		for (; k < MIN(end, crossing); k++)
			found |= load(problem, left + k) & load(problem, right - k) >> k % 32;
		for (; k < end; k++)
			found |= load(problem, left + k) & (load(problem, right - k) >> k % 32 |
												load(problem, beyond - k) << 1 << (31 - k % 32));
	}
	return found;
}

INLINE void
answer(const Problem *problem)
{
	for (u32 lane = 0; lane < problem->task_count; lane++)
	{
		Task task = problem->tasks[lane];
		Vector whole =
			task.size > 0 ? load(problem, task.size - 1) : splat(problem->parameters.accepts_empty);

		problem->results[task.number] = LANE_OF(whole, lane) & 1;
	}
}

INLINE void
cell(const Problem *problem, const Stage *stage, u32 index)
{
	Parameters grammar = problem->parameters;
	GLOBAL const CykSymbol *symbols = (GLOBAL const CykSymbol *) problem->table;
	GLOBAL const u32 *pairs = (GLOBAL const u32 *) (symbols + grammar.symbols + 1);
	u32 block = index < grammar.symbols ? 0 : index / grammar.symbols;
	u32 symbol = index - block * grammar.symbols;
	CykSymbol first = symbols[symbol];
	CykSymbol end = symbols[symbol + 1];
	Vector found = splat(0);

	if (stage->level > problem->size)
	{
		answer(problem);
		return;
	}
	if (stage->level == 1)
		found = spans_of_one_word(problem, block, pairs + grammar.pairs + first.first_word,
								  end.first_word - first.first_word);
	else
		for (u32 i = first.first_pair; i < end.first_pair; i++)
			found |= spans_of_pair(problem, block, stage->level, pairs[i]);
	store(problem, chart_row(problem, block, symbol) + stage->level - 1, found);
}

#include "kernels/diagonal/schedule.h"
