/* Tasks that each take a range of compressed data, and unpack the units that begin in it. */
#ifndef GPUXML_IO_UNPACK_PIECES_H
#define GPUXML_IO_UNPACK_PIECES_H

#include "base/task_pool.h"
#include "io/unpack/codec.h"

#define MAX_PIECES 64

typedef struct Piece
{
	Extent extent;
	int variant;
	int64 from;
	int64 to;
	Spill units;
	Spill text;
	size_t next_unit; /* those before it begin before the position in order */
} Piece;

typedef struct Pieces
{
	const Codec *codec;
	Job *job;
	Brake brake;
	uint32 added;
	uint32 retired;
	Piece ring[MAX_PIECES];
	Spill spares[MAX_PIECES]; /* fresh memory costs about as much as inflating into it */
	int spare_count;
} Pieces;

extern void pieces_begin(Pieces *self, const Codec *codec);

/* Starts a task. There must be fewer than MAX_PIECES, and their ranges must ascend. */
extern void pieces_add(Pieces *self, const Extent *extent, int variant, int64 from, int64 to);

/* Drops the pieces that end at or before a position. */
extern void pieces_retire(Pieces *self, int64 position);

/* Waits for the unit that begins at the position last retired to. Returns NULL if there is none. */
extern const Unit *pieces_find(Pieces *self, int64 position, const char **text);

/* Ends the tasks, and frees their memory. It raises no error. */
extern void pieces_stop(Pieces *self);

static inline uint32
pieces_count(const Pieces *self)
{
	return self->added - self->retired;
}

static inline Piece *
pieces_first(Pieces *self)
{
	return pieces_count(self) > 0 ? &self->ring[self->retired % MAX_PIECES] : NULL;
}

#endif
