/*
 * Chomsky normal form. The rules are at most two long already, so dropping the empty ones adds
 * only unit rules. Then each symbol takes over the words and pairs of all that it reaches by unit
 * rules. Symbols that the start never comes to are left out.
 */
#include "postgres.h"

#include "lib/qunique.h"
#include "miscadmin.h"

#include "diagonal/grammar.h"

/* Following unit rules can take the square of the grammar's size. */
#define MAX_STEPS 200000000

/* For each symbol, a linked list of rules. */
typedef struct RuleLists
{
	uint32 *first;
	uint32 *next;
} RuleLists;

typedef struct Normaliser
{
	const Grammar *grammar;
	RuleLists by_head;
	uint32 *numbers; /* each symbol's in the normal form, or NONE */
	uint32 *origins; /* the other way round */
	uint32 *seen_by; /* the last head that reached each symbol */
	uint32 *stack;
	uint32 steps;
	Grammar normal;
} Normaliser;

static uint32 *
new_numbers(size_t count)
{
	return memset(palloc(count * sizeof(uint32)), 0xFF, count * sizeof(uint32));
}

static void
link_rule(RuleLists *lists, uint32 symbol, uint32 entry)
{
	lists->next[entry] = lists->first[symbol];
	lists->first[symbol] = entry;
}

/* Which symbols derive the empty sentence. Each one found wakes the rules that use it. */
static bool *
find_nullable(const Grammar *grammar)
{
	bool *nullable = palloc0(grammar->symbol_count);
	uint32 *found = new_numbers(grammar->symbol_count);
	uint32 count = 0;
	RuleLists uses = {new_numbers(grammar->symbol_count), new_numbers(2 * grammar->rule_count)};

	for (uint32 i = 0; i < grammar->rule_count; i++)
	{
		const GrammarRule *rule = &grammar->rules[i];

		if (rule->kind == RULE_UNIT || rule->kind == RULE_PAIR)
			link_rule(&uses, rule->left, 2 * i);
		if (rule->kind == RULE_PAIR)
			link_rule(&uses, rule->right, 2 * i + 1);
		if (rule->kind == RULE_EMPTY && !nullable[rule->head])
		{
			nullable[rule->head] = true;
			found[count++] = rule->head;
		}
	}
	while (count > 0)
		for (uint32 use = uses.first[found[--count]]; use != NONE; use = uses.next[use])
		{
			const GrammarRule *rule = &grammar->rules[use / 2];

			if (!nullable[rule->head] && nullable[rule->left] &&
				(rule->kind == RULE_UNIT || nullable[rule->right]))
			{
				nullable[rule->head] = true;
				found[count++] = rule->head;
			}
		}
	return nullable;
}

static void
bypass_nullable(Grammar *grammar, const bool *nullable)
{
	for (uint32 i = 0, count = grammar->rule_count; i < count; i++)
	{
		GrammarRule rule = grammar->rules[i];

		if (rule.kind == RULE_PAIR && nullable[rule.left])
			grammar_add_rule(grammar, (GrammarRule){RULE_UNIT, rule.head, rule.right, 0});
		if (rule.kind == RULE_PAIR && nullable[rule.right])
			grammar_add_rule(grammar, (GrammarRule){RULE_UNIT, rule.head, rule.left, 0});
	}
}

static uint32
renumber(Normaliser *state, uint32 symbol)
{
	if (state->numbers[symbol] == NONE)
	{
		state->origins[state->normal.symbol_count] = symbol;
		state->numbers[symbol] = state->normal.symbol_count++;
	}
	return state->numbers[symbol];
}

static int
compare_rules(const void *left, const void *right)
{
	const GrammarRule *a = left;
	const GrammarRule *b = right;

	if (a->kind != b->kind)
		return (int) a->kind - (int) b->kind;
	return a->left != b->left ? (int) a->left - (int) b->left : (int) a->right - (int) b->right;
}

/* Adds the rules of one symbol of the normal form, in order and each once. */
static void
gather_rules(Normaliser *state, uint32 head)
{
	Grammar *normal = &state->normal;
	uint32 first = normal->rule_count;
	uint32 depth = 0;

	state->stack[depth++] = state->origins[head];
	state->seen_by[state->origins[head]] = head;
	while (depth > 0)
		for (uint32 i = state->by_head.first[state->stack[--depth]]; i != NONE;
			 i = state->by_head.next[i])
		{
			GrammarRule rule = state->grammar->rules[i];

			CHECK_FOR_INTERRUPTS();
			if (++state->steps > MAX_STEPS)
				ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("grammar has too many unit and empty rules"));
			rule.head = head;
			if (rule.kind == RULE_PAIR)
			{
				rule.left = renumber(state, rule.left);
				rule.right = renumber(state, rule.right);
			}
			if (rule.kind == RULE_PAIR || rule.kind == RULE_WORD)
				grammar_add_rule(normal, rule);
			else if (rule.kind == RULE_UNIT && state->seen_by[rule.left] != head)
			{
				state->seen_by[rule.left] = head;
				state->stack[depth++] = rule.left;
			}
		}
	if (normal->rule_count == first)
		return;
	qsort(normal->rules + first, normal->rule_count - first, sizeof(GrammarRule), compare_rules);
	normal->rule_count = first + qunique(normal->rules + first, normal->rule_count - first,
										 sizeof(GrammarRule), compare_rules);
}

static void *
make_table(const Grammar *normal, CykParameters *parameters, size_t *size)
{
	parameters->symbols = normal->symbol_count;
	parameters->pairs = 0;
	for (uint32 i = 0; i < normal->rule_count; i++)
		parameters->pairs += normal->rules[i].kind == RULE_PAIR;
	*size = (normal->symbol_count + 1) * sizeof(CykSymbol) + normal->rule_count * sizeof(u32);

	CykSymbol *symbols = palloc(*size);
	u32 *pairs = (u32 *) (symbols + normal->symbol_count + 1);
	u32 *words = pairs + parameters->pairs;
	CykSymbol next = {0, 0};

	for (uint32 symbol = 0, i = 0; symbol <= normal->symbol_count; symbol++)
	{
		symbols[symbol] = next;
		for (; i < normal->rule_count && normal->rules[i].head == symbol; i++)
		{
			const GrammarRule *rule = &normal->rules[i];

			if (rule->kind == RULE_PAIR)
				pairs[next.first_pair++] = rule->left | rule->right << CYK_SYMBOL_BITS;
			else
				words[next.first_word++] = rule->left;
		}
	}
	return symbols;
}

void *
grammar_normalise(Grammar *grammar, CykParameters *parameters, size_t *size)
{
	const bool *nullable = find_nullable(grammar);
	uint32 symbols = grammar->symbol_count;

	bypass_nullable(grammar, nullable);

	Normaliser state = {.grammar = grammar,
						.by_head = {new_numbers(symbols), new_numbers(grammar->rule_count)},
						.numbers = new_numbers(symbols),
						.origins = new_numbers(symbols),
						.seen_by = new_numbers(symbols),
						.stack = new_numbers(symbols)};

	for (uint32 i = 0; i < grammar->rule_count; i++)
		link_rule(&state.by_head, grammar->rules[i].head, i);
	for (uint32 head = renumber(&state, 0); head < state.normal.symbol_count; head++)
		gather_rules(&state, head);
	parameters->accepts_empty = nullable[0];
	return make_table(&state.normal, parameters, size);
}
