/*
 * HTML as gpu_replace searches it: references are decoded, and what may not be touched becomes zero
 * bytes, which no keyword holds. One more zero byte comes before each text.
 *
 * An anchor follows everything but plain text. It pairs a place in the decoded text with its origin
 * in the HTML; from there to the next anchor the two are the same, byte for byte.
 */
#include "kernels/lib/emit.h"
#include "kernels/text/html_lexer.h"

typedef struct Decoder
{
	Emitter out;
	u32 base; /* of the piece's output */
	u32 count;
	u32 room;
	GLOBAL u32 *anchors;
	GLOBAL u32 *origins;
} Decoder;

INLINE void
put_anchor(Decoder *d, u32 origin)
{
	if (d->count < d->room)
	{
		d->anchors[d->count] = d->base + d->out.length;
		d->origins[d->count] = origin;
	}
	d->count++;
}

/* A name for two characters is left alone, since a match could part them. */
INLINE void
put_reference(Decoder *d, u64 bytes)
{
	u8 lead = (u8) bytes;

	if (encoded_length(bytes) > (lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4))
		emit_byte(&d->out, 0);
	else
		for (; bytes != 0; bytes >>= 8)
			emit_byte(&d->out, (u8) bytes);
}

INLINE void
decode_piece(Decoder *d, GLOBAL const u8 *text, GLOBAL const TextSpan *spans,
			 GLOBAL const HtmlTables *tables, GLOBAL const EntityTable *entities,
			 GLOBAL const HtmlPiece *piece)
{
	Lexer x =
		lexer_begin(text, tables, entities, piece->source, spans[piece->text].end, piece->entry);

	if (piece->index == 0)
	{
		emit_byte(&d->out, 0);
		put_anchor(d, x.at);
	}
	while (x.at < x.end)
	{
		Token token = lexer_step(&x);
		u32 begin = x.at;

		if (token == TOKEN_REFERENCE)
			put_reference(d, x.bytes);
		else if (token == TOKEN_MARKUP)
			emit_byte(&d->out, 0);
		else if (token == TOKEN_TEXT && x.content >= CONTENT_XMP)
		{
			/* Nothing that is put into raw text can be escaped. */
			x.at = find_either(text, begin + 1, x.end, '<', '<');
			emit_byte(&d->out, 0);
		}
		else if (token == TOKEN_TEXT && (text[begin] == '<' || text[begin] == '&'))
			emit_byte(&d->out, text[x.at++]);
		else if (token == TOKEN_TEXT)
		{
			x.at = find_either(text, begin, x.end, '<', '&');
			emit_bytes(&d->out, text + begin, x.at - begin);
			continue;
		}
		put_anchor(d, x.at);
	}
}

ITEM_KERNEL void
html_decode_measure(u32 item, GLOBAL const u8 *text, GLOBAL const TextSpan *spans,
					GLOBAL const HtmlTables *tables, GLOBAL const EntityTable *entities,
					GLOBAL const HtmlPiece *pieces, GLOBAL u32 *lengths, GLOBAL u32 *anchor_counts)
{
	Decoder d = {.out = emit_measuring()};

	decode_piece(&d, text, spans, tables, entities, &pieces[item]);
	lengths[item] = d.out.length;
	anchor_counts[item] = d.count;
}

/* `anchors` receives all the places, and then all their origins. */
ITEM_KERNEL void
html_decode_write(u32 item, GLOBAL const u8 *text, GLOBAL const TextSpan *spans,
				  GLOBAL const HtmlTables *tables, GLOBAL const EntityTable *entities,
				  GLOBAL const HtmlPiece *pieces, u32 piece_count, GLOBAL const u32 *offsets,
				  GLOBAL const u32 *anchor_offsets, GLOBAL u8 *out, GLOBAL TextSpan *out_spans,
				  GLOBAL u32 *anchors)
{
	Decoder d = {.out = emit_writing(out + offsets[item], offsets[item + 1] - offsets[item]),
				 .base = offsets[item],
				 .room = anchor_offsets[item + 1] - anchor_offsets[item],
				 .anchors = anchors + anchor_offsets[item],
				 .origins = anchors + anchor_offsets[piece_count] + anchor_offsets[item]};

	decode_piece(&d, text, spans, tables, entities, &pieces[item]);
	if (pieces[item].index == 0)
		out_spans[pieces[item].text].begin = offsets[item] + 1;
	if (item + 1 == piece_count || pieces[item + 1].index == 0)
		out_spans[pieces[item].text].end = offsets[item + 1];
}
