/* Context-free grammars: reading them, and bringing them to Chomsky normal form. */
#ifndef GPUXML_DIAGONAL_GRAMMAR_H
#define GPUXML_DIAGONAL_GRAMMAR_H

#include "kernels/diagonal/cyk_types.h"

#define MAX_GRAMMAR_SYMBOLS (1 << CYK_SYMBOL_BITS)
#define MAX_GRAMMAR_RULES 4000000

typedef enum RuleKind
{
	RULE_EMPTY,
	RULE_WORD, /* `left` is the word */
	RULE_UNIT, /* `left` is the symbol */
	RULE_PAIR
} RuleKind;

typedef struct GrammarRule
{
	RuleKind kind;
	uint32 head;
	uint32 left;
	uint32 right;
} GrammarRule;

/* Longer rules have been cut into pairs. Symbol 0 is the start. */
typedef struct Grammar
{
	GrammarRule *rules;
	uint32 rule_count;
	uint32 rule_capacity;
	uint32 symbol_count;
	struct names_hash *words; /* they point into the grammar's text */
} Grammar;

/* Raises an error that names the line if the text is malformed. */
extern Grammar *grammar_parse(const char *text, uint32 length);

extern void grammar_add_rule(Grammar *grammar, GrammarRule rule);

/* A word's number, or NONE if the grammar lacks it. */
extern uint32 grammar_word(const Grammar *grammar, const char *word, uint32 length);

/* The table of cyk_types.h, and its size. It uses up the grammar's rules. */
extern void *grammar_normalise(Grammar *grammar, CykParameters *parameters, size_t *size);

static inline bool
is_blank(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

#endif
