/*
 * Finds the delimiters and line ends that count, 64 bytes at a time.
 *
 * A quote opens a field only at its start, after any spaces; elsewhere it is data. Whatever needs
 * context is settled by looking at the neighbouring bytes, which leaves four states to carry from
 * block to block. The backend reads header lines with the same code.
 */
#ifndef KERNELS_DELIMITED_LEXER_H
#define KERNELS_DELIMITED_LEXER_H

#include "kernels/delimited/split_types.h"
#include "kernels/lib/bytes.h"

typedef enum LexState
{
	LEX_OUTSIDE,
	LEX_QUOTED,
	LEX_ESCAPED, /* the next byte is data */
	LEX_COMMENT,
	LEX_STATES
} LexState;

typedef struct Lexer
{
	GLOBAL const u8 *text; /* from the start of a line; offsets count from here */
	GLOBAL const u8 *comment;
	u32 size;
	u32 flags;
	u8 delimiter;
	Dialect dialect;
} Lexer;

/* Bit i describes byte i of a block. */
typedef struct Marks
{
	u64 within;
	u64 separators; /* delimiters, and every byte of a line end */
	u64 ends;       /* the last byte of a line end */
	u64 breaks;     /* LF and lone CR, even in quotes: what line numbers count */
	u64 quotes;
	u64 escapes;
	u64 irregular; /* its field is more than plain text, or plain text between two quotes */
	u64 suspect;   /* NUL, or not ASCII */
} Marks;

/* The dialect of a document with these segment flags. */
INLINE Dialect
settled_dialect(Dialect dialect, u32 flags)
{
	if (flags & SEGMENT_QUOTED)
	{
		dialect.quoting = QUOTING_QUOTES;
		dialect.quote = dialect.escape = '"';
	}
	if (flags & SEGMENT_ESCAPED)
		dialect.escape = '\\';
	dialect.trims |= (flags & SEGMENT_TRIMMED) != 0;
	return dialect;
}

INLINE Lexer
lexer_make(GLOBAL const u8 *window, GLOBAL const u8 *texts, Segment segment, Dialect dialect)
{
	Lexer lexer = {window + segment.begin, texts + dialect.null_size,
				   segment.size,           segment.flags,
				   (u8) segment.delimiter, settled_dialect(dialect, segment.flags)};

	return lexer;
}

INLINE bool
starts_comment(const Lexer *lexer, u32 at)
{
	u32 size = lexer->dialect.comment_size;

	return size > 0 && lexer->size - at >= size &&
		   same_bytes(lexer->text + at, lexer->comment, size);
}

INLINE u32
line_start_state(const Lexer *lexer, u32 at)
{
	return starts_comment(lexer, at) ? LEX_COMMENT : LEX_OUTSIDE;
}

/* Whether only spaces lie between a separator and `at`. */
INLINE bool
starts_field(const Lexer *lexer, u32 at)
{
	for (; at > 0; at--)
	{
		u8 c = lexer->text[at - 1];

		if (c == lexer->delimiter || c == '\n')
			return true;
		if (c != ' ')
			return c == '\r' && (lexer->flags & SEGMENT_CR_ENDS_LINES);
	}
	return true;
}

/* Marks a block as if nothing were quoted or escaped. */
INLINE void
classify_block(const Lexer *lexer, u32 at, Marks *m)
{
	u32 left = lexer->size - at;
	Block block;

	block_load(&block, lexer->text + at);
	m->within = low_bits(left);
	m->ends = m->breaks = block_equal(&block, '\n') & m->within;
	m->separators = m->ends | (block_equal(&block, lexer->delimiter) & m->within);
	m->suspect = (block_high(&block) | block_equal(&block, 0)) & m->within;
	m->quotes = m->escapes = m->irregular = 0;

	u64 returns = block_equal(&block, '\r') & m->within;

	if (returns)
	{
		u64 before_lf = m->ends >> 1 | (u64) (left > 64 && lexer->text[at + 64] == '\n') << 63;
		u64 lone = returns & ~before_lf;

		/* A CR at the end of a window may yet be followed by LF. */
		if (lexer->flags & SEGMENT_CR_ENDS_LINES)
			m->ends |= lexer->flags & SEGMENT_ENDS ? lone : lone & low_bits(left - 1);
		m->breaks |= lone;
		m->separators |= m->ends | (returns & before_lf);
	}
	if (lexer->dialect.quoting == QUOTING_NONE)
		return;
	m->quotes = m->escapes = block_equal(&block, (u8) lexer->dialect.quote) & m->within;
	if (lexer->dialect.escape != lexer->dialect.quote)
		m->escapes = block_equal(&block, (u8) lexer->dialect.escape) & m->within;
}

/* Whether the byte after a block is certain to be a separator, if the block ends outside quotes. */
INLINE bool
separator_follows(const Lexer *lexer, u32 at)
{
	u8 next = lexer->text[at + 64];

	return (lexer->size - at > 64) & ((next == lexer->delimiter) | (next == '\n'));
}

INLINE void
hide(const Lexer *lexer, u32 at, Marks *m, u64 hidden, u64 closing)
{
	m->separators &= ~hidden;
	m->ends &= ~hidden;
	m->irregular |= closing & ~(m->separators >> 1 | (u64) separator_follows(lexer, at) << 63);
}

/*
 * Where every quote opens, closes or is doubled, the parity of the quotes so far says what is
 * inside. Returns false, with nothing changed, if the block is not that simple.
 */
INLINE bool
resolve_by_parity(const Lexer *lexer, u32 at, Marks *m, u32 *state)
{
	u64 inside = m->quotes;

	UNROLL
	for (u32 reach = 1; reach < 64; reach *= 2)
		inside ^= inside << reach;
	if (*state == LEX_QUOTED)
		inside = ~inside;

	u64 opening = m->quotes & inside;
	u64 closing = m->quotes & ~inside;
	u8 before = at > 0 ? lexer->text[at - 1] : '\n';
	u64 starts = (m->separators | closing) << 1 | (before == lexer->delimiter) | (before == '\n');

	/* A last quote that no separator follows may be the first of two. */
	if ((opening & ~starts) | (closing >> 63 & !separator_follows(lexer, at)) |
		(m->escapes & ~m->quotes))
		return false;
	hide(lexer, at, m, inside, closing);
	*state = inside >> 63 ? LEX_QUOTED : LEX_OUTSIDE;
	return true;
}

/* The state after a quote or an escape character at `at`, which is `bit` of the block. */
INLINE u32
take_special(const Lexer *lexer, u32 at, u64 bit, Marks *m, u32 state)
{
	if (state == LEX_QUOTED)
	{
		u32 next = at + 1 < lexer->size ? lexer->text[at + 1] : NONE;

		if (next != lexer->dialect.quote && !(next == lexer->dialect.escape && (bit & m->escapes)))
			return bit & m->quotes ? LEX_OUTSIDE : LEX_QUOTED;
	}
	else if (lexer->dialect.quoting == QUOTING_QUOTES)
	{
		if (!starts_field(lexer, at))
			return LEX_OUTSIDE;
		if (at > 0 && lexer->text[at - 1] == ' ')
			m->irregular |= bit;
		return LEX_QUOTED;
	}
	m->irregular |= bit;
	return LEX_ESCAPED;
}

/* Goes from one byte that can change the state to the next. */
INLINE u32
resolve_by_walking(const Lexer *lexer, u32 at, Marks *m, u32 state)
{
	u64 outside = m->quotes | (lexer->dialect.comment_size > 0 ? m->ends : 0);
	u64 hidden = 0;
	u64 closing = 0;

	for (u64 rest = m->within; rest;)
	{
		u64 events = rest & (state == LEX_OUTSIDE   ? outside
							 : state == LEX_QUOTED  ? m->quotes | m->escapes
							 : state == LEX_COMMENT ? m->ends
													: rest);
		u64 bit = events & (0 - events);
		u64 passed = rest & (bit - 1);

		hidden |= state != LEX_OUTSIDE ? passed : 0;
		rest &= ~(passed | bit);
		if (!bit)
			break;
		if (state == LEX_ESCAPED)
		{
			hidden |= bit;
			state = lexer->dialect.quoting == QUOTING_QUOTES ? LEX_QUOTED : LEX_OUTSIDE;
		}
		else if (bit & m->ends)
			state = line_start_state(lexer, at + CTZ64(bit) + 1);
		else
		{
			bool was_quoted = state == LEX_QUOTED;

			state = take_special(lexer, at + CTZ64(bit), bit, m, state);
			closing |= was_quoted && state == LEX_OUTSIDE ? bit : 0;
		}
	}
	hide(lexer, at, m, hidden, closing);
	return state;
}

/* Drops the separators that are data from a classified block, and returns the state after it. */
INLINE u32
resolve_block(const Lexer *lexer, u32 at, Marks *m, u32 state)
{
	Dialect dialect = lexer->dialect;

	if (dialect.quoting == QUOTING_NONE)
		return LEX_OUTSIDE;
	if (dialect.comment_size == 0 && state <= LEX_QUOTED)
	{
		if (state == LEX_OUTSIDE && !m->quotes)
			return state;
		if (dialect.quoting == QUOTING_QUOTES && resolve_by_parity(lexer, at, m, &state))
			return state;
	}
	return resolve_by_walking(lexer, at, m, state);
}

INLINE bool
is_in_quotes(const Lexer *lexer, u32 state)
{
	return lexer->dialect.quoting == QUOTING_QUOTES &&
		   (state == LEX_QUOTED || state == LEX_ESCAPED);
}

#endif
