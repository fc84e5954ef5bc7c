/*
 * Settles from a document's first megabyte how it quotes its values.
 *
 * The sample is split in each way that it might be meant, and the tallies are compared. A search
 * for the bytes that could make a difference comes first, so most samples are never split.
 */
#include "postgres.h"

#include "format/delimited/sniff.h"
#include "format/delimited/words.h"
#include "kernels/delimited/signs.h"

/* Lines are counted by their number of fields, modulo this. */
#define WIDTH_SLOTS 256

/* How the fields of some lines are written. Those that are blank or NULL do not count. */
typedef struct Quotes
{
	uint32 quoted;
	uint32 bare;
	uint32 bare_words;
} Quotes;

/* Even between tabs, Excel quotes each field that holds its locale's list separator. */
static const char list_separators[] = {',', ';'};

/* How a sample reads in one dialect. */
typedef struct Tally
{
	uint32 broken;  /* lines with text after a closing quote, or with no closing quote */
	uint32 misfits; /* other lines that lack the commonest number of fields */
	bool ends_in_quotes;
	bool has_doubling;
	bool has_wide_line; /* with several fields */
	bool has_bare_lf;
	bool has_empty_quotes;
	bool has_filled_quotes;
	bool is_unexplained[lengthof(list_separators)]; /* a field has it or quotes, but not both */
	Quotes above;                                   /* the first wide line */
	Quotes first;
	Quotes below;
} Tally;

static void
count_quotes(Line *line, uint32 field, Quotes *quotes)
{
	if (line_field_is_quoted(line, field))
	{
		quotes->quoted++;
		return;
	}

	/* Only whether there are any matters. */
	TextKind kind = quotes->bare_words > 0 ? TEXT_WORDS : line_field_kind(line, field);

	quotes->bare += kind != TEXT_MISSING;
	quotes->bare_words += kind == TEXT_WORDS;
}

static void
explain_quotes(const Line *line, uint32 field, Tally *tally)
{
	LineField place = line->fields[field];
	uint32 size = place.end - place.begin;
	bool is_quoted = line_field_is_quoted(line, field);
	bool is_filled = is_quoted && size > 2;

	tally->has_empty_quotes |= is_quoted && !is_filled;
	tally->has_filled_quotes |= is_filled;
	for (size_t i = 0; i < lengthof(list_separators); i++)
		if (!tally->is_unexplained[i])
			tally->is_unexplained[i] =
				is_filled != (memchr(line->text + place.begin, list_separators[i], size) != NULL);
}

/* Returns false if the line's quoting is broken. */
static bool
tally_fields(Line *line, Tally *tally)
{
	Quotes *quotes = tally->has_wide_line     ? &tally->below
					 : line->filled_count > 1 ? &tally->first
											  : &tally->above;

	tally->has_wide_line |= line->filled_count > 1;
	tally->has_bare_lf |= line->limit == line->end + 1 && line->text[line->end] == '\n';
	for (uint32 i = 0; i < Min(line->field_count, MAX_FIELDS); i++)
	{
		LineField field = line->fields[i];

		if (field.is_irregular && line_decode(line, i) == FIELD_TEXT_AFTER_QUOTE)
			return false;
		tally->has_doubling |=
			field.is_irregular &&
			doubles_quotes((const u8 *) line->text + field.begin, field.end - field.begin);
		if (line->style->dialect.quoting == QUOTING_NONE)
		{
			count_quotes(line, i, quotes);
			explain_quotes(line, i, tally);
		}
	}
	return true;
}

static Tally
tally_sample(Line *line, const char *text, Segment rest, uint32 flags, uint32 fields)
{
	uint32 widths[WIDTH_SLOTS] = {0};
	uint32 commonest = 0;
	Tally tally = {0};

	/* What is expected counts as one more line, which lets a single line be judged. */
	if (fields > 0)
		tally.misfits = commonest = widths[fields % WIDTH_SLOTS] = 1;
	rest.flags |= flags;
	while (line_next(line, text, &rest))
	{
		if (!tally_fields(line, &tally))
		{
			tally.broken++;
			continue;
		}
		tally.misfits++;
		widths[line->field_count % WIDTH_SLOTS]++;
		commonest = Max(commonest, widths[line->field_count % WIDTH_SLOTS]);
	}
	tally.misfits -= commonest;
	tally.ends_in_quotes = line->open_quote != NONE;
	tally.broken += line->status == LINE_UNCLOSED;
	return tally;
}

static uint32
count_faults(const Tally *tally)
{
	return tally->broken + tally->misfits + tally->ends_in_quotes;
}

static bool
has_backslash_quote(const char *text, Segment sample, char quote)
{
	const char *end = text + sample.begin + sample.size;

	for (const char *at = text + sample.begin; (at = memchr(at, '\\', end - at)) != NULL;)
		if (++at < end && *at == quote)
			return true;
	return false;
}

static bool
has_opening_quote(const char *text, Segment sample)
{
	const char *begin = text + sample.begin;
	const char *end = begin + sample.size;

	for (const char *at = begin; (at = memchr(at, '"', end - at)) != NULL; at++)
		if (at == begin || (uint8) at[-1] == sample.delimiter || at[-1] == '\n' || at[-1] == '\r')
			return true;
	return false;
}

static bool
may_find_quotes(const Style *style)
{
	return style->dialect.quoting == QUOTING_NONE && !style->is_quote_given &&
		   style->delimiter != '"' && !style_has_in_nulls(style, '"');
}

static bool
may_find_escapes(const Style *style, uint32 delimiter)
{
	return !style->is_escape_given && style->dialect.quote != '\\' && delimiter != '\\';
}

/* Adds SEGMENT_ESCAPED to the flags if that reads the sample better than doubling, its `tally`. */
static uint32
try_escapes(Line *line, const char *text, Segment sample, uint32 flags, uint32 fields, Tally *tally)
{
	if (count_faults(tally) == 0)
		return flags;

	Tally escaped = tally_sample(line, text, sample, flags | SEGMENT_ESCAPED, fields);

	if (count_faults(&escaped) >= count_faults(tally))
		return flags;
	*tally = escaped;
	return flags | SEGMENT_ESCAPED;
}

/* Whether quotes stand around values as a rule, and not just around the odd title. */
static bool
is_quoted_by_rule(const Tally *tally)
{
	if (tally->first.quoted > 1 && tally->first.bare == 0)
		return true;
	if (tally->broken > 0)
		return false;
	if (!tally->has_wide_line)
		return tally->above.quoted > 1 && tally->above.bare_words == 0;

	/* With no header, numbers are often left bare. Under a bare header, nothing may be. */
	if (tally->first.quoted > 0 && tally->first.bare_words == 0)
		return tally->below.quoted > 0 && tally->below.bare_words == 0;
	return tally->below.quoted > 1 && tally->below.bare == 0;
}

/* Whether quotes are just where Excel puts them, or COPY, which tells "" from NULL. */
static bool
is_quoted_by_need(const Tally *tally)
{
	if (!tally->has_filled_quotes)
		return tally->has_empty_quotes;
	return !tally->has_bare_lf && !(tally->is_unexplained[0] && tally->is_unexplained[1]);
}

static uint32
sniff_tsv(Line *line, const char *text, Segment sample, uint32 fields)
{
	if (!has_opening_quote(text, sample))
		return SEGMENT_WATCHES_QUOTES;

	Tally doubled = tally_sample(line, text, sample, SEGMENT_QUOTED, fields);
	Tally best = doubled;
	bool may_escape = may_find_escapes(line->style, sample.delimiter);
	uint32 flags = SEGMENT_QUOTED | (may_escape ? SEGMENT_WATCHES_ESCAPES : 0);
	uint32 best_flags = may_escape && has_backslash_quote(text, sample, '"')
							? try_escapes(line, text, sample, flags, fields, &best)
							: flags;

	if (is_quoted_by_rule(&best))
		return best_flags;

	/* No program that quotes would have written this, so quotes are data to the end. */
	if (doubled.broken > 0)
		return 0;

	uint32 plain_misfits = tally_sample(line, text, sample, 0, fields).misfits;

	if (doubled.misfits < plain_misfits && !doubled.ends_in_quotes)
		return flags;
	if (doubled.has_doubling)
		return doubled.misfits <= plain_misfits ? flags : 0;
	if (is_quoted_by_need(&doubled) && doubled.misfits <= plain_misfits && !doubled.ends_in_quotes)
		return flags;
	return SEGMENT_WATCHES_QUOTES;
}

static uint32
sniff_csv(Line *line, const char *text, Segment sample, uint32 fields)
{
	if (!has_backslash_quote(text, sample, (char) line->style->dialect.quote))
		return SEGMENT_WATCHES_ESCAPES;

	Tally doubled = tally_sample(line, text, sample, 0, fields);

	return try_escapes(line, text, sample, SEGMENT_WATCHES_ESCAPES, fields, &doubled);
}

uint32
sniff_quoting(Line *line, const char *text, Segment sample, uint32 fields)
{
	const Style *style = line->style;
	uint32 flags = 0;

	if (may_find_quotes(style))
		flags = sniff_tsv(line, text, sample, fields);
	else if (style->dialect.quoting == QUOTING_QUOTES && may_find_escapes(style, sample.delimiter))
		flags = sniff_csv(line, text, sample, fields);
	return sample.flags & SEGMENT_ENDS ? flags & (SEGMENT_QUOTED | SEGMENT_ESCAPED) : flags;
}

uint32
sniff_backslashes(const Style *style, const char *text, Segment sample, uint32 *escape)
{
	Lexer lexer = lexer_make((const u8 *) text, (const u8 *) style->texts, sample, style->dialect);
	const u8 *end = lexer.text + lexer.size;
	uint32 kinds = 0;

	*escape = NONE;
	for (const u8 *at = lexer.text;
		 !(kinds & BACKSLASH_OTHER) && (at = memchr(at, '\\', end - at)) != NULL; at++)
	{
		uint32 kind = backslash_kind(&lexer, (uint32) (at - lexer.text));

		if (kind == BACKSLASH_ESCAPE && *escape == NONE)
			*escape = (uint32) (at - (const u8 *) text);
		kinds |= kind;
	}
	return kinds;
}
