/*
 * The first look at a chunk: which "<" begin markup, and whether its characters and references
 * are sound.
 *
 * An attribute value cannot hold "<", so tags and quotes need no state. Only comments, CDATA
 * sections and instructions hide markup, and their delimiters are rare enough to take one by one.
 */
#ifndef KERNELS_XML_LEX_H
#define KERNELS_XML_LEX_H

#include "kernels/lib/scan_types.h"
#include "kernels/xml/markup.h"
#include "kernels/xml/skim.h"

enum
{
	LEX_NORMAL,
	LEX_COMMENT,
	LEX_CDATA,
	LEX_INSTRUCTION,
	LEX_STATES
};

/* An event is the state that it enters, the state that it leaves, or both. */
#define ENTERS(state) (state)
#define LEAVES(state) ((state) << 2)

/*
 * In "<!-->", "<!--->" and "<?>" the two delimiters overlap, and only one of them counts. So each
 * is one event, at its "<", that enters or leaves.
 */
FUNCTION u32
event_at(GLOBAL const u8 *text, u32 at)
{
	if (text[at] == '<')
	{
		if (text[at + 1] == '?')
			return ENTERS(LEX_INSTRUCTION) | (text[at + 2] == '>' ? LEAVES(LEX_INSTRUCTION) : 0);
		if (looking_at(text, at, "<!-->") || looking_at(text, at, "<!--->"))
			return ENTERS(LEX_COMMENT) | LEAVES(LEX_COMMENT);
		if (looking_at(text, at, "<!--"))
			return ENTERS(LEX_COMMENT);
		return looking_at(text, at, "<![CDATA[") ? ENTERS(LEX_CDATA) : 0;
	}
	if (text[at - 1] == '?')
		return text[at - 2] == '<' ? 0 : LEAVES(LEX_INSTRUCTION);
	if (text[at - 1] != text[at - 2])
		return 0;
	if (text[at - 1] == ']')
		return LEAVES(LEX_CDATA);
	if (looking_at(text, at - 4, "<!-") || looking_at(text, at - 5, "<!--"))
		return 0;
	return LEAVES(LEX_COMMENT);
}

INLINE u32
state_after(u32 state, u32 event)
{
	if (state == LEX_NORMAL)
		return event & 3;
	return state == event >> 2 ? LEX_NORMAL : state;
}

typedef struct Lexer
{
	u32 state;
	u32 transition; /* of the chunk so far, from any state */
	u32 fault_at;
	u32 fault;
} Lexer;

INLINE void
lexer_fault(Lexer *lexer, u32 at, u32 fault)
{
	if (at < lexer->fault_at)
	{
		lexer->fault_at = at;
		lexer->fault = fault;
	}
}

/* Returns the bytes of a block that are met in the normal state, and notes each "]]>" there. */
INLINE u64
follow_events(Lexer *lexer, GLOBAL const u8 *text, u32 at, u64 events, u64 *strays)
{
	u64 normal = lexer->state == LEX_NORMAL ? ~(u64) 0 : 0;

	for (; UNLIKELY(events != 0); events &= events - 1)
	{
		u32 bit = CTZ64(events);
		u32 event = event_at(text, at + bit);
		u32 transition = TRANSITION_IDENTITY & ~0xFFFFu;

		for (u32 from = 0; from < LEX_STATES; from++)
			transition |= state_after(TRANSITION_APPLY(lexer->transition, from), event) << 4 * from;
		lexer->transition = transition;
		if (lexer->state == LEX_NORMAL && event == LEAVES(LEX_CDATA))
			*strays |= (u64) 1 << bit;
		lexer->state = state_after(lexer->state, event);
		normal &= low_bits(bit + 1);
		if (lexer->state == LEX_NORMAL)
			normal |= ~low_bits(bit + 1);
	}
	return normal;
}

INLINE void
check_wide_characters(Lexer *lexer, GLOBAL const u8 *text, u32 at, const Block *b, u64 valid,
					  const XmlView *view)
{
	u64 suspect = utf8_suspects(b, block_high(b) & valid);

	lexer_fault(lexer, utf8_check_block(text, at, suspect, view->begin, view->end), FAULT_UTF8);
	for (u64 leads_ef = block_equal(b, 0xEF) & valid; leads_ef != 0; leads_ef &= leads_ef - 1)
	{
		u32 here = at + CTZ64(leads_ef);

		if (here + 2 < view->end && text[here + 1] == 0xBF && (text[here + 2] | 1) == 0xBF)
			lexer_fault(lexer, here, FAULT_CHARACTER);
	}
}

INLINE void
check_references(Lexer *lexer, GLOBAL const u8 *text, u32 at, u64 ampersands, u32 end)
{
	if (ampersands != 0 && at + SKIM_REACH <= end)
		ampersands &= ~usual_references(text + at);
	for (; ampersands != 0; ampersands &= ampersands - 1)
	{
		u32 here = at + CTZ64(ampersands);
		u32 code;
		u32 length = read_reference(text, here, &code);

		if (UNLIKELY(length == 0 || here + length > end))
			lexer_fault(lexer, here, FAULT_REFERENCE);
		else if (UNLIKELY(!is_xml_character(code)))
			lexer_fault(lexer, here, FAULT_CHARACTER_REFERENCE);
	}
}

/* A view does not stop right after a CDATA section, since a second one joins its text node. */
INLINE u32
last_stop(GLOBAL const u8 *text, GLOBAL const XmlBits *bits, u32 first, u32 end)
{
	for (u32 block = (end + 63) / 64; block-- > first / 64;)
		for (u64 opens = bits[block].opens; opens != 0; opens &= low_bits(63 - CLZ64(opens)))
		{
			u32 at = block * 64 + 63 - CLZ64(opens);

			if (!follows_cdata_closer(text, at))
				return at;
		}
	return 0;
}

/*
 * Lexes a chunk from a given state, and returns its transition. `counts` receives, one array after
 * another, bounds on its nodes and attributes, and its line ends.
 */
INLINE u32
lex_chunk(u32 chunk, u32 state, GLOBAL const u8 *text, GLOBAL XmlBits *bits,
		  GLOBAL XmlChunk *chunks, GLOBAL u32 *counts, const XmlView *view)
{
	u32 first = view->base + chunk * view->chunk_size;
	u32 end = MIN(first + view->chunk_size, view->end);
	Lexer lexer = {state, TRANSITION_IDENTITY, NONE, 0};
	u32 nodes = 0;
	u32 attributes = 0;
	u32 lead_attributes = NONE;
	u32 lines = 0;
	u32 marks_end = first;

	for (u32 at = first; at < end; at += 64)
	{
		Block b;

		block_load(&b, text + at);
		PREFETCH(text + at, PREFETCH_AHEAD);

		u64 valid = block_within(at, view->begin, view->end);
		u64 less = block_equal(&b, '<') & valid;
		u64 greater = block_equal(&b, '>') & valid;
		u64 ampersands = block_equal(&b, '&') & valid;
		u64 quotes = block_equal(&b, '"') | block_equal(&b, '\'');
		u64 controls = block_below(&b, 0x20) & valid;
		u64 high = block_high(&b) & valid;
		u64 last_byte = (u64) 1 << 63;
		u64 events = 0;
		u64 strays = 0;

		if (greater != 0 || less != 0)
		{
			u64 questions = block_equal(&b, '?');
			u64 closers = questions | block_equal(&b, '-') | block_equal(&b, ']');
			u8 before = text[at - 1];
			u8 after = text[at + 64];

			events = less & ((questions | block_equal(&b, '!')) >> 1 |
							 (after == '?' || after == '!' ? last_byte : 0));
			events |= greater & (closers << 1 | (before == '?' || before == '-' || before == ']'));
		}

		u64 normal = follow_events(&lexer, text, at, events, &strays);
		u64 opens = less & normal;
		u64 equals = block_equal(&b, '=') & valid & normal;

		if (equals != 0)
			equals &= (quotes | block_below(&b, 0x21)) >> 1 | last_byte;
		if (opens != 0)
		{
			u64 named = opens & ~(less >> 1);

			if (lead_attributes == NONE)
				lead_attributes = attributes + POPCOUNT64(equals & low_bits(CTZ64(opens)));
			nodes += POPCOUNT64(named & ~(block_equal(&b, '/') >> 1));
			if (view->wants_text)
				nodes += POPCOUNT64(named);
		}
		attributes += POPCOUNT64(equals);
		if (controls != 0)
		{
			u64 feeds = block_equal(&b, '\n') & valid;

			if (controls != feeds)
			{
				u64 returns = block_equal(&b, '\r') & valid;
				u64 forbidden = controls & ~(feeds | returns | block_equal(&b, '\t'));

				if (forbidden != 0)
					lexer_fault(&lexer, at + CTZ64(forbidden), FAULT_CHARACTER);
				feeds |= returns & ~(feeds >> 1 | (text[at + 64] == '\n' ? last_byte : 0));
			}
			lines += POPCOUNT64(feeds & block_within(at, view->body, view->end));
		}
		if (high != 0)
			check_wide_characters(&lexer, text, at, &b, valid, view);
		check_references(&lexer, text, at, ampersands & normal, view->end);

		XmlBits found = {opens, quotes | less, ampersands | less | controls, strays};

		bits[at / 64] = found;
		marks_end = (opens | strays) != 0 ? MIN(at + 64, end) : marks_end;
		if (less == 0 && at >= view->body)
			at = skim_prose(text, bits, at + 64, end, &lines) - 64;
	}

	XmlChunk result = {lexer.fault_at,
					   lexer.fault,
					   lead_attributes,
					   last_stop(text, bits, first, marks_end),
					   0,
					   NONE,
					   0,
					   0,
					   marks_end};

	chunks[chunk] = result;
	counts[chunk] = nodes;
	counts[view->chunk_count + chunk] = attributes;
	counts[2 * view->chunk_count + chunk] = lines;
	return lexer.transition;
}

#endif
