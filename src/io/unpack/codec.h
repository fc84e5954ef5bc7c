/*
 * The table of compression formats.
 *
 * Every format is a series of units with framing between them: runs of deflate blocks, bzip2 or xz
 * blocks, zstd frames. One CodecState goes through the data in order, and alone decides what is
 * valid. Tasks guess where later units begin and unpack them ahead; when the state arrives at the
 * very bit where one of them began, it adopts that unit instead of unpacking it.
 *
 * Positions count bits. Only deliver() calls PostgreSQL, so any thread may call the rest.
 */
#ifndef GPUXML_IO_UNPACK_CODEC_H
#define GPUXML_IO_UNPACK_CODEC_H

#include "io/unpack/extent.h"
#include "io/unpack/spill.h"

/* Enough to tell any of the formats by. */
#define CODEC_MAGIC_SIZE 10

/* The most memory that an xz or 7z decoder may ask for. */
#define MAX_DECODER_MB 256

/* A decoder's tables, beside its dictionary. */
#define MAX_DECODER_SIZE ((size_t) (MAX_DECODER_MB + 4) * 1024 * 1024)

typedef enum CodecStatus
{
	CODEC_GOING,
	CODEC_STARVED, /* it goes on when the extent has grown */

	/* No step may follow these. */
	CODEC_DONE,
	CODEC_TRUNCATED,
	CODEC_DAMAGED,
	CODEC_UNREADABLE, /* the cursor says why */
	CODEC_PAST_LIMIT,
	CODEC_OUT_OF_MEMORY
} CodecStatus;

typedef struct Codec Codec;

typedef struct CodecState
{
	const Codec *codec;
	void *own; /* the codec's; zeroed at first, and kept from one stream to the next */
	Cursor cursor;
	bool splits; /* it has to stop before each unit */

	CodecStatus status;
	const char *damage; /* a string literal */
	int64 position;     /* exact between units */
	bool at_unit;       /* the next step begins one */
	bool in_unit;
	int variant;       /* what framing says about the units that follow it */
	uint64 unit_check; /* what later framing needs to know of the latest unit */
} CodecState;

typedef struct Unit
{
	int64 start;
	int64 end;
	size_t offset; /* of its text, in a spill */
	size_t size;   /* of the text, once delivered */
	uint64 check;
	int variant;
	bool has_placeholders; /* deflate alone: the text is 16-bit symbols */
	bool is_final;         /* likewise */
} Unit;

struct Codec
{
	const char *name;
	bool (*recognises)(const uint8 *bytes, size_t size);
	size_t own_size;
	void (*begin)(CodecState *state);

	/*
	 * Does a bounded amount of work, which stops at either end of a unit. Returns the text's size.
	 */
	size_t (*step)(CodecState *state, char *into, size_t room);
	void (*release)(CodecState *state);

	int min_threads;   /* with fewer, unpacking ahead costs more than it gains */
	size_t piece_text; /* how much text a task should aim at */
	size_t whole_size; /* several documents that are each stored in less get a task each instead */

	/* Where a unit seems to begin, from `from` on and before `to`; or -1. */
	int64 (*find)(CodecState *state, int64 from, int64 to);

	/* Unpacks from unit->start to the unit's end, which it may choose to be soon after `to`. */
	bool (*unpack_unit)(CodecState *state, Unit *unit, int64 to, Spill *text, Brake *brake);

	/* Takes in a unit that begins where the state is, if it fits. The caller moves the position. */
	bool (*adopt)(CodecState *state, const Unit *unit, const char *text);

	/* Gives out the next bytes of an adopted unit that has placeholders. */
	void (*deliver)(CodecState *state, const uint16 *symbols, char *into, size_t size);
};

extern const Codec gzip_codec;
extern const Codec bzip2_codec;
extern const Codec xz_codec;
extern const Codec zstd_codec;

/* A deflated member of a zip archive, from its local header on. It is never recognised. */
extern const Codec zip_member_codec;

/* The format that some bytes begin, or NULL. */
extern const Codec *codec_of(const char *bytes, size_t size);

/* Readies a state, which is zeroed or was used before. It may fail, which sets its status. */
extern void codec_begin(CodecState *state, const Codec *codec, const Extent *extent, bool splits);
extern void codec_release(CodecState *state);

/* Takes one step, with the text going to a spill. Returns false if it had to give up. */
extern bool codec_step_into(CodecState *state, Spill *text, Brake *brake);

/* The rest is for the codecs. */

/* At least `size` bytes from the position on; or NULL, after codec_lack(). */
extern const uint8 *codec_need(CodecState *state, size_t size);

/* Sets the status that fits a lack of input. */
extern void codec_lack(CodecState *state);
extern void codec_fail(CodecState *state, const char *damage);

/* Whether nothing at all follows the position. */
extern bool codec_is_at_end(const CodecState *state);

/* Passes over some zero bytes, in groups of `group`. Returns false if there were none. */
extern bool codec_skip_padding(CodecState *state, size_t group);

/* unpack_unit() by steps, for a state that is ready to begin a unit at any position. */
extern bool codec_step_through(CodecState *state, Unit *unit, Spill *text, Brake *brake);

#define HAS_MAGIC(bytes, size, magic)                                                              \
	((size) >= sizeof(magic) - 1 && memcmp(bytes, magic, sizeof(magic) - 1) == 0)

#endif
