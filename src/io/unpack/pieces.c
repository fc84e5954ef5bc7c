/* Unpacking ahead. */
#include "postgres.h"

#include "io/unpack/pieces.h"

/* A larger buffer would mostly stand idle, in a piece that no large unit begins in. */
#define MAX_SPARE_SIZE ((size_t) 6 * 1024 * 1024)

static void
unpack_piece(void *argument, uint32 task)
{
	Pieces *self = argument;
	Piece *piece = &self->ring[task % MAX_PIECES];
	const Codec *codec = self->codec;
	CodecState state = {0};

	codec_begin(&state, codec, &piece->extent, true);
	state.variant = piece->variant;
	for (int64 at = state.status == CODEC_GOING ? piece->from : piece->to;
		 at < piece->to && !brake_is_on(&self->brake);)
	{
		Unit unit = {.start = codec->find(&state, at, piece->to), .variant = piece->variant};
		size_t size = piece->text.size;

		if (unit.start < 0)
			break;
		if (codec->unpack_unit(&state, &unit, piece->to, &piece->text, &self->brake) &&
			spill_append(&piece->units, &unit, sizeof(Unit)))
			at = unit.end;
		else if (piece->text.size - size > codec->piece_text)
			break; /* it was a real one, but is damaged or too large */
		else
		{
			piece->text.size = size;
			at = unit.start + 1;
		}
	}
	if (piece->units.size == 0)
		spill_release(&piece->text);
	codec_release(&state);
}

void
pieces_begin(Pieces *self, const Codec *codec)
{
	Assert(self->added == 0);
	self->codec = codec;
	brake_release(&self->brake);
	job_start(self->job, unpack_piece, self, 0, MAX_PIECES);
}

void
pieces_add(Pieces *self, const Extent *extent, int variant, int64 from, int64 to)
{
	Piece *piece = &self->ring[self->added % MAX_PIECES];

	Assert(pieces_count(self) < MAX_PIECES);
	*piece = (Piece){.extent = *extent, .variant = variant, .from = from, .to = to};
	if (self->spare_count > 0)
		piece->text = self->spares[--self->spare_count];
	job_extend(self->job, ++self->added);
}

static void
drop_first(Pieces *self)
{
	Piece *piece = pieces_first(self);

	spill_release(&piece->units);
	piece->text.size = 0;
	if (piece->text.capacity > 0 && piece->text.capacity <= MAX_SPARE_SIZE)
		self->spares[self->spare_count++] = piece->text;
	else
		spill_release(&piece->text);
	self->retired++;
}

void
pieces_retire(Pieces *self, int64 position)
{
	while (pieces_count(self) > 0 && pieces_first(self)->to <= position)
	{
		job_wait(self->job, self->retired + 1);
		drop_first(self);
	}
}

const Unit *
pieces_find(Pieces *self, int64 position, const char **text)
{
	Piece *piece = pieces_first(self);

	if (piece == NULL || piece->from > position)
		return NULL;
	job_wait(self->job, self->retired + 1);

	const Unit *units = (const Unit *) piece->units.bytes;
	size_t count = piece->units.size / sizeof(Unit);

	while (piece->next_unit < count && units[piece->next_unit].start < position)
		piece->next_unit++;
	if (piece->next_unit == count || units[piece->next_unit].start != position)
		return NULL;
	*text = piece->text.bytes + units[piece->next_unit].offset;
	return &units[piece->next_unit];
}

void
pieces_stop(Pieces *self)
{
	brake_apply(&self->brake);
	job_cancel(self->job);
	while (pieces_count(self) > 0)
		drop_first(self);
	while (self->spare_count > 0)
		spill_release(&self->spares[--self->spare_count]);
	self->added = self->retired = 0;
}
