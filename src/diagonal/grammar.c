/*
 * Reads a grammar: a rule a line, as in
 *
 *   S -> NP VP | 'yes' |     # the last alternative is empty
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "diagonal/grammar.h"

#define MAX_SHOWN_BYTES 60

typedef struct Spelling
{
	const char *text;
	uint32 length;
} Spelling;

typedef struct NameEntry
{
	Spelling spelling;
	uint32 number;
	uint32 stand_in; /* of a word: the symbol that derives just it, or NONE */
	int used_on;     /* of a symbol: the first line that needs it, or 0 once it has a rule */
	char status;
} NameEntry;

#define SH_PREFIX names
#define SH_ELEMENT_TYPE NameEntry
#define SH_KEY_TYPE Spelling
#define SH_KEY spelling
#define SH_HASH_KEY(table, key) hash_bytes((const unsigned char *) (key).text, (key).length)
#define SH_EQUAL(table, a, b)                                                                      \
	((a).length == (b).length && memcmp((a).text, (b).text, (a).length) == 0)
#define SH_SCOPE static inline __attribute__((unused))
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

typedef struct GrammarReader
{
	Grammar *grammar;
	names_hash *symbols;
	const char *at;
	const char *end; /* of the line */
	int line;
} GrammarReader;

/* A symbol or a word on the right of a rule. */
typedef struct Term
{
	Spelling spelling;
	bool is_word;
} Term;

static void malformed(int line, const char *problem, Spelling near) __attribute__((noreturn));

static void
malformed(int line, const char *problem, Spelling near)
{
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("malformed grammar at line %d: %s", line, problem),
			near.length == 0
				? 0
				: errdetail("The trouble is at \"%.*s\".",
							pg_mbcliplen(near.text, near.length, MAX_SHOWN_BYTES), near.text),
			errhint("A rule looks like this: S -> NP VP | 'word'"));
}

static Spelling
rest_of_line(const GrammarReader *reader)
{
	return (Spelling){reader->at, reader->end - reader->at};
}

void
grammar_add_rule(Grammar *grammar, GrammarRule rule)
{
	if (grammar->rule_count == MAX_GRAMMAR_RULES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("grammar has more than %d rules in normal form", MAX_GRAMMAR_RULES));
	if (grammar->rule_count == grammar->rule_capacity)
	{
		grammar->rule_capacity = Max(2 * grammar->rule_capacity, 64);
		grammar->rules =
			grammar->rules == NULL
				? palloc(grammar->rule_capacity * sizeof(GrammarRule))
				: repalloc(grammar->rules, grammar->rule_capacity * sizeof(GrammarRule));
	}
	grammar->rules[grammar->rule_count++] = rule;
}

static uint32
new_symbol(Grammar *grammar)
{
	if (grammar->symbol_count == MAX_GRAMMAR_SYMBOLS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("grammar has more than %d symbols in normal form", MAX_GRAMMAR_SYMBOLS));
	return grammar->symbol_count++;
}

static NameEntry *
enter_symbol(GrammarReader *reader, Spelling spelling)
{
	bool found;
	NameEntry *entry = names_insert(reader->symbols, spelling, &found);

	if (!found)
	{
		entry->number = new_symbol(reader->grammar);
		entry->used_on = reader->line;
	}
	return entry;
}

static NameEntry *
enter_word(Grammar *grammar, Spelling spelling)
{
	bool found;
	NameEntry *entry = names_insert(grammar->words, spelling, &found);

	if (!found)
	{
		entry->number = grammar->words->members - 1;
		entry->stand_in = NONE;
	}
	return entry;
}

uint32
grammar_word(const Grammar *grammar, const char *word, uint32 length)
{
	const NameEntry *entry = names_lookup(grammar->words, (Spelling){word, length});

	return entry != NULL ? entry->number : NONE;
}

/* In a pair, a word needs a symbol to stand in for it. */
static uint32
symbol_for(GrammarReader *reader, Term term)
{
	if (!term.is_word)
		return enter_symbol(reader, term.spelling)->number;

	NameEntry *word = enter_word(reader->grammar, term.spelling);

	if (word->stand_in == NONE)
	{
		word->stand_in = new_symbol(reader->grammar);
		grammar_add_rule(reader->grammar,
						 (GrammarRule){RULE_WORD, word->stand_in, word->number, 0});
	}
	return word->stand_in;
}

/* Skips blanks and a comment, and returns whether the line has more. */
static bool
has_more(GrammarReader *reader)
{
	while (reader->at < reader->end && is_blank(*reader->at))
		reader->at++;
	if (reader->at < reader->end && *reader->at == '#')
		reader->at = reader->end;
	return reader->at < reader->end;
}

static bool
is_at_arrow(const GrammarReader *reader)
{
	return reader->end - reader->at >= 2 && memcmp(reader->at, "->", 2) == 0;
}

/* It is empty if no name stands here. */
static Spelling
read_name(GrammarReader *reader)
{
	const char *start = reader->at;

	while (reader->at < reader->end && !is_blank(*reader->at) &&
		   strchr("'\"|#", *reader->at) == NULL && !is_at_arrow(reader))
		reader->at++;
	return (Spelling){start, reader->at - start};
}

/* Within quotes, a doubled quote stands for one. */
static Spelling
read_word(GrammarReader *reader)
{
	Spelling from = rest_of_line(reader);
	char quote = *reader->at++;
	Spelling word = {reader->at, 0};
	bool has_blank = false;

	for (;; word.length++)
	{
		if (reader->at == reader->end)
			malformed(reader->line, "a quote is not closed", from);
		has_blank |= is_blank(*reader->at);
		if (*reader->at++ != quote)
			continue;
		if (reader->at == reader->end || *reader->at != quote)
			break;
		reader->at++;
	}
	if (has_blank)
		malformed(reader->line, "a word cannot hold white space", from);
	if (word.text + word.length + 1 == reader->at)
		return word;

	char *plain = palloc(word.length);

	for (uint32 i = 0; i < word.length; i++)
	{
		plain[i] = *word.text;
		word.text += *word.text == quote ? 2 : 1;
	}
	return (Spelling){plain, word.length};
}

/* False at the end of an alternative. An empty word is no term. */
static bool
read_term(GrammarReader *reader, Term *term)
{
	do
	{
		CHECK_FOR_INTERRUPTS();
		if (!has_more(reader) || *reader->at == '|')
			return false;
		if (is_at_arrow(reader))
			malformed(reader->line, "a rule has only one \"->\"", rest_of_line(reader));
		term->is_word = *reader->at == '\'' || *reader->at == '"';
		term->spelling = term->is_word ? read_word(reader) : read_name(reader);
	} while (term->spelling.length == 0);
	return true;
}

/* A -> B C D becomes A -> B X and X -> C D. */
static void
read_alternative(GrammarReader *reader, uint32 head)
{
	Grammar *grammar = reader->grammar;
	GrammarRule rule = {RULE_EMPTY, head, 0, 0};
	Term first, next;

	if (!read_term(reader, &first))
		rule.kind = RULE_EMPTY;
	else if (!read_term(reader, &next))
	{
		rule.kind = first.is_word ? RULE_WORD : RULE_UNIT;
		rule.left =
			first.is_word ? enter_word(grammar, first.spelling)->number : symbol_for(reader, first);
	}
	else
	{
		rule.kind = RULE_PAIR;
		rule.left = symbol_for(reader, first);
		rule.right = symbol_for(reader, next);
		while (read_term(reader, &next))
		{
			uint32 rest = new_symbol(grammar);

			grammar_add_rule(grammar, (GrammarRule){RULE_PAIR, rule.head, rule.left, rest});
			rule = (GrammarRule){RULE_PAIR, rest, rule.right, symbol_for(reader, next)};
		}
	}
	grammar_add_rule(grammar, rule);
}

static void
read_rule(GrammarReader *reader)
{
	Spelling line = rest_of_line(reader);
	Spelling name = read_name(reader);

	if (name.length == 0)
		malformed(reader->line, "a rule must begin with a symbol", line);
	if (!has_more(reader) || !is_at_arrow(reader))
		malformed(reader->line, "\"->\" must follow the first symbol", line);
	reader->at += 2;

	NameEntry *entry = enter_symbol(reader, name);
	uint32 head = entry->number;

	entry->used_on = 0;
	read_alternative(reader, head);
	while (has_more(reader))
	{
		reader->at++;
		read_alternative(reader, head);
	}
}

/* A symbol without a rule is nearly always a slip, or a word that lacks its quotes. */
static void
check_symbols(GrammarReader *reader)
{
	const NameEntry *first = NULL;
	const NameEntry *entry;
	names_iterator iterator;

	names_start_iterate(reader->symbols, &iterator);
	while ((entry = names_iterate(reader->symbols, &iterator)) != NULL)
		if (entry->used_on > 0 && (first == NULL || entry->number < first->number))
			first = entry;
	if (first != NULL)
		malformed(first->used_on, "a symbol has no rule, or a word no quotes", first->spelling);
}

Grammar *
grammar_parse(const char *text, uint32 length)
{
	GrammarReader reader = {.grammar = palloc0(sizeof(Grammar)),
							.symbols = names_create(CurrentMemoryContext, 32, NULL)};

	reader.grammar->words = names_create(CurrentMemoryContext, 32, NULL);
	for (const char *end = text + length; text < end; text = reader.end + 1)
	{
		const char *newline = memchr(text, '\n', end - text);

		CHECK_FOR_INTERRUPTS();
		reader.at = text;
		reader.end = newline != NULL ? newline : end;
		reader.line++;
		if (has_more(&reader))
			read_rule(&reader);
	}
	if (reader.grammar->rule_count == 0)
		malformed(1, "there is no rule", (Spelling){NULL, 0});
	check_symbols(&reader);
	return reader.grammar;
}
