/*
 * Cells from delimited text.
 *
 *   split_transitions   per chunk: its effect on the lexer's state, which a scan composes
 *   split_mark          per chunk: bitmaps of separators and line ends, bad bytes, a count of rows
 *   split_list          per chunk: where its rows end
 *   split_cells         per row: its cells, with unescaped values at the same offsets in `scratch`
 *   split_compact       per row: closes the gaps that dropped rows leave
 *
 * Text with neither quotes nor escapes has no state, and needs no transitions.
 */
#include "kernels/delimited/row.h"
#include "kernels/lib/scan_types.h"

/* Quoted text read from a wrong state nearly always finds the right one within this many bytes. */
#define SETTLING_SIZE 512

#define EVERY_STATE_TO(state) (0x1111u * (state))

/* The last segment that starts at or before a chunk, or else an offset. */
INLINE u32
find_segment(GLOBAL const Segment *segments, u32 count, bool by_chunk, u32 value)
{
	u32 low = 0;

	for (; count > 1; count -= count / 2)
	{
		GLOBAL const Segment *middle = segments + low + count / 2;

		low += (by_chunk ? middle->first_chunk : middle->begin) <= value ? count / 2 : 0;
	}
	return low;
}

typedef struct Chunk
{
	u32 owner;
	Segment segment;
	u32 begin; /* in the segment */
	u32 end;
} Chunk;

INLINE Chunk
chunk_at(u32 item, GLOBAL const Segment *segments, u32 segment_count, u32 chunk_size)
{
	Chunk chunk;

	chunk.owner = find_segment(segments, segment_count, true, item);
	chunk.segment = segments[chunk.owner];
	chunk.begin = (item - chunk.segment.first_chunk) * chunk_size;
	chunk.end = MIN(chunk.begin + chunk_size, chunk.segment.size);
	return chunk;
}

/* Whether a document ends in this chunk, on a row that has no line end. */
INLINE bool
ends_unterminated(const Chunk *chunk, u64 last_ends)
{
	return chunk->end == chunk->segment.size && (chunk->segment.flags & SEGMENT_ENDS) &&
		   !(last_ends >> ((chunk->end - 1) % 64) & 1);
}

/* The first block in [at, end) with a byte that can change the state, or end. */
INLINE u32
skip_quiet_blocks(const Lexer *lexer, u32 at, u32 end)
{
	for (; at < end && lexer->dialect.comment_size == 0; at += 64)
	{
		Block block;

		block_load(&block, lexer->text + at);
		if (block_equal(&block, (u8) lexer->dialect.quote) ||
			(lexer->dialect.escape != lexer->dialect.quote &&
			 block_equal(&block, (u8) lexer->dialect.escape)))
			break;
	}
	return at;
}

/* Carries a transition over [at, end), which is whole blocks. */
FUNCTION u32
follow_states(const Lexer *lexer, u32 at, u32 end, u32 transition)
{
	for (; at < end; at += 64)
	{
		u32 known = 0; /* the states that `effect` has been worked out for */
		u32 effect = 0;
		u32 after = 0;
		Marks classes;

		/* Of the four states, only LEX_ESCAPED and LEX_COMMENT have this bit. */
		if (!(transition & EVERY_STATE_TO(LEX_ESCAPED)) &&
			(at = skip_quiet_blocks(lexer, at, end)) == end)
			break;
		classify_block(lexer, at, &classes);
		for (u32 start = 0; start < LEX_STATES; start++)
		{
			u32 state = TRANSITION_APPLY(transition, start);

			if (!(known >> state & 1))
			{
				Marks marks = classes;

				effect |= resolve_block(lexer, at, &marks, state) << (4 * state);
				known |= 1u << state;
			}
			after |= TRANSITION_APPLY(effect, state) << (4 * start);
		}
		transition = after;
	}
	return transition;
}

ITEM_KERNEL void
split_transitions(u32 item, GLOBAL const u8 *text, GLOBAL const u8 *texts,
				  GLOBAL const Segment *segments, GLOBAL u32 *states, Dialect dialect,
				  u32 segment_count, u32 chunk_size)
{
	Chunk chunk = chunk_at(item, segments, segment_count, chunk_size);
	Lexer lexer = lexer_make(text, texts, chunk.segment, dialect);
	u32 possible = (lexer.dialect.quoting == QUOTING_QUOTES ? LEX_QUOTED << (4 * LEX_QUOTED) : 0) |
				   LEX_ESCAPED << (4 * LEX_ESCAPED) |
				   (dialect.comment_size > 0 ? LEX_COMMENT << (4 * LEX_COMMENT) : 0);
	u32 transition = 0;

	/* Nothing depends on the last chunk of a segment, or on a segment that has no state. */
	if (chunk.end < chunk.segment.size && lexer.dialect.quoting != QUOTING_NONE)
	{
		bool is_settled = false;

		if (chunk_size > SETTLING_SIZE)
		{
			transition = follow_states(&lexer, chunk.end - SETTLING_SIZE, chunk.end, possible);
			is_settled = transition == EVERY_STATE_TO(TRANSITION_APPLY(transition, 0));
		}
		if (chunk.begin == 0)
			possible = EVERY_STATE_TO(line_start_state(&lexer, 0));
		if (!is_settled)
			transition = follow_states(&lexer, chunk.begin, chunk.end, possible);
	}
	states[item] = transition;
}

/* The first NUL or byte that is not UTF-8, or NONE. */
FUNCTION u32
find_bad_byte(GLOBAL const u8 *text, u32 size, u32 at, u64 suspect)
{
	Block block;

	block_load(&block, text + at);

	u64 zeros = suspect & ~block_high(&block);
	u32 bad = utf8_check_block(text, at, utf8_suspects(&block, suspect & ~zeros), 0, size);

	return zeros ? MIN(bad, at + CTZ64(zeros)) : bad;
}

/* Whether the line at `at` is just \. */
INLINE bool
is_end_marker(const Lexer *lexer, u32 at)
{
	GLOBAL const u8 *line = lexer->text + at;
	u32 left = lexer->size - at;

	if (left < 2 || line[0] != '\\' || line[1] != '.')
		return false;
	if (left == 2)
		return lexer->flags & SEGMENT_ENDS;
	if (line[2] == '\r')
		return (lexer->flags & SEGMENT_CR_ENDS_LINES) || (left > 3 && line[3] == '\n');
	return line[2] == '\n';
}

INLINE u32
find_end_marker(const Lexer *lexer, u32 at, u64 ends)
{
	if (at == 0 && is_end_marker(lexer, 0))
		return 0;
	for (; ends; ends &= ends - 1)
		if (is_end_marker(lexer, at + CTZ64(ends) + 1))
			return at + CTZ64(ends) + 1;
	return NONE;
}

/* The kinds of a block's backslashes. Lowers *escape to the offset of a BACKSLASH_ESCAPE. */
INLINE u32
classify_backslashes(const Lexer *lexer, u32 at, const Marks *marks, u32 *escape)
{
	Block block;

	block_load(&block, lexer->text + at);

	u64 backslashes = block_equal(&block, '\\') & marks->within;

	if (!backslashes)
		return 0;

	/* Nearly all are a field \N: a separator comes before them, and N and a separator after. */
	u64 nulls = backslashes & marks->separators << 1 & block_equal(&block, 'N') >> 1 &
				marks->separators >> 2;
	u32 kinds = nulls ? BACKSLASH_NULL : 0;

	for (u64 bits = backslashes & ~nulls; bits; bits &= bits - 1)
	{
		u32 kind = backslash_kind(lexer, at + CTZ64(bits));

		if (kind == BACKSLASH_ESCAPE)
			*escape = MIN(*escape, at + CTZ64(bits));
		kinds |= kind;
	}
	return kinds;
}

ITEM_KERNEL void
split_mark(u32 item, GLOBAL const u8 *text, GLOBAL const u8 *texts, GLOBAL const Segment *segments,
		   GLOBAL const u32 *states, GLOBAL u64 *separators, GLOBAL u64 *ends,
		   GLOBAL u64 *irregular, GLOBAL u32 *row_counts, GLOBAL u32 *found, Dialect dialect,
		   u32 segment_count, u32 chunk_size)
{
	Chunk chunk = chunk_at(item, segments, segment_count, chunk_size);
	Lexer lexer = lexer_make(text, texts, chunk.segment, dialect);
	u32 quoting = lexer.dialect.quoting;
	u32 state = quoting == QUOTING_NONE ? LEX_OUTSIDE
				: chunk.begin == 0      ? line_start_state(&lexer, 0)
										: TRANSITION_APPLY(states[item], 0);
	u32 fault = NONE;
	u32 marker = NONE;
	u32 escape = NONE;
	u32 backslashes = 0;
	u32 rows = 0;
	u32 other_lines = 0;
	Marks marks;

	marks.ends = 0;
	for (u32 at = chunk.begin; at < chunk.end; at += 64)
	{
		u32 word = chunk.segment.first_word + at / 64;

		classify_block(&lexer, at, &marks);
		if (lexer.flags & SEGMENT_WATCHES_BACKSLASHES)
			backslashes |= classify_backslashes(&lexer, at, &marks, &escape);
		if (quoting != QUOTING_NONE)
		{
			state = resolve_block(&lexer, at, &marks, state);
			irregular[word] = marks.irregular;
			if (quoting == QUOTING_BACKSLASHES && marker == NONE)
				marker = find_end_marker(&lexer, at, marks.ends);
		}
		separators[word] = marks.separators;
		ends[word] = marks.ends;
		rows += POPCOUNT64(marks.ends);
		if (marks.breaks != marks.ends)
			other_lines += POPCOUNT64(marks.breaks & ~marks.ends);
		if (marks.suspect && fault == NONE)
			fault = find_bad_byte(lexer.text, lexer.size, at, marks.suspect);
	}
	if ((lexer.flags & SEGMENT_COUNTS_LINES) && rows + other_lines > 0)
		ATOMIC_ADD(found + FOUND_LINES, rows + other_lines);
	if (ends_unterminated(&chunk, marks.ends))
	{
		rows++;
		if (is_in_quotes(&lexer, state))
			fault = MIN(fault, lexer.size - 1);
	}
	if (fault != NONE)
		ATOMIC_MAX(found + FOUND_FAULT(chunk.owner), ~fault);
	if (marker != NONE)
		ATOMIC_MAX(found + FOUND_END_MARKER(chunk.owner), ~marker);
	if (escape != NONE)
		ATOMIC_MAX(found + FOUND_ESCAPE(chunk.owner), ~escape);
	if (backslashes != 0)
		ATOMIC_OR(found + FOUND_BACKSLASHES(chunk.owner), backslashes);
	row_counts[item] = rows;
}

/* limits[row] is the window offset after the row and its line end. */
ITEM_KERNEL void
split_list(u32 item, GLOBAL const Segment *segments, GLOBAL const u64 *ends,
		   GLOBAL const u32 *first_rows, GLOBAL u32 *limits, u32 segment_count, u32 chunk_size)
{
	Chunk chunk = chunk_at(item, segments, segment_count, chunk_size);
	u32 row = first_rows[item];
	u32 stop = first_rows[item + 1];

	for (u32 at = chunk.begin; at < chunk.end && row < stop; at += 64)
		for (u64 bits = ends[chunk.segment.first_word + at / 64]; bits && row < stop;
			 bits &= bits - 1)
			limits[row++] = chunk.segment.begin + at + CTZ64(bits) + 1;
	if (row < stop)
		limits[row] = chunk.segment.begin + chunk.end;
}

ITEM_KERNEL void
split_cells(u32 item, GLOBAL const u8 *text, GLOBAL const u8 *texts, GLOBAL const Segment *segments,
			GLOBAL const u32 *maps, GLOBAL const u64 *separators, GLOBAL const u64 *irregular,
			GLOBAL const u32 *limits, GLOBAL const u32 *found, GLOBAL u8 *scratch,
			GLOBAL Cell *cells, GLOBAL RowSpan *spans, GLOBAL u32 *kept, GLOBAL u32 *counts,
			Dialect dialect, u32 segment_count, u32 first_row, u32 rows, u32 wants_quote_hint)
{
	u32 number = first_row + item;
	u32 limit = limits[number];
	u32 owner = find_segment(segments, segment_count, false, limit - 1);
	Row row;

	row.segment = segments[owner];
	row.lexer = lexer_make(text, texts, row.segment, dialect);
	row.texts = texts;
	row.separators = separators + row.segment.first_word;
	row.irregular = irregular + row.segment.first_word;
	row.map = maps + row.segment.map;
	row.scratch = scratch;
	row.cells = cells + (size_t) item * dialect.columns;
	row.begin = MAX(number > 0 ? limits[number - 1] : 0, row.segment.begin) - row.segment.begin;
	row.end = limit - row.segment.begin;
	row.looks_quoted = false;
	drop_line_end(&row);

	RowSpan span = {row.segment.begin + row.begin, row.segment.begin + row.end};
	RowFate fate;

	if (row.begin >= ~found[FOUND_END_MARKER(owner)])
		fate = FATE_DROPPED;
	else if (~found[FOUND_FAULT(owner)] < limit - row.segment.begin ||
			 row.end - row.begin > dialect.max_record)
		fate = FATE_UNREADABLE;
	else
		fate = read_row(&row, counts);
	if (fate == FATE_DROPPED)
		ATOMIC_ADD(counts + COUNT_DROPPED, 1);
	else if (fate != FATE_KEPT)
	{
		row.cells[0].offset = fate;
		ATOMIC_MAX(counts + COUNT_FATAL_ROW, ~item);
	}
	if (row.looks_quoted && wants_quote_hint)
		ATOMIC_OR(counts + COUNT_LOOKS_QUOTED, 1);
	if (item == rows - 1)
		counts[COUNT_END] = limit;
	spans[item] = span;
	kept[item] = fate != FATE_DROPPED;
}

/* `places` is the scan of split_cells' `kept`. */
ITEM_KERNEL void
split_compact(u32 item, GLOBAL const u32 *places, GLOBAL const Cell *cells,
			  GLOBAL const RowSpan *spans, GLOBAL Cell *kept_cells, GLOBAL RowSpan *kept_spans,
			  u32 columns)
{
	u32 place = places[item];

	if (places[item + 1] == place)
		return;
	kept_spans[place] = spans[item];
	for (u32 i = 0; i < columns; i++)
		kept_cells[(size_t) place * columns + i] = cells[(size_t) item * columns + i];
}
