/* An inflater with placeholders, after RFC 1951. */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"

#include "io/unpack/speculate.h"

#define MAX_CODE_LENGTH 15
#define LENGTH_CODES 19 /* that the other codes' lengths are written in */
#define MAX_LITERAL_CODES 286
#define MAX_DISTANCE_CODES 30
#define FIXED_LITERAL_CODES 288
#define FIXED_DISTANCE_CODES 32
#define END_OF_BLOCK 256

/* Codes of up to this many bits take one look-up. Longer ones are rare by construction. */
#define LENGTH_TABLE_BITS 7
#define LITERAL_TABLE_BITS 11
#define DISTANCE_TABLE_BITS 9

/* A match is copied this many symbols at a time, and may write that far past its end. */
#define COPY_WIDTH 8

/* What one turn of the loop may write, and how many symbols come between looks at the brake. */
#define TURN_ROOM (258 + 2 * COPY_WIDTH)
#define STRETCH ((size_t) 64 * 1024)

enum
{
	BLOCK_STORED,
	BLOCK_FIXED,
	BLOCK_DYNAMIC
};

/*
 * What a code means: | value (16) | kind (4) | extra bits (4) | the code's length (8) |
 * With no kind, it is invalid, or too long for the table.
 */
typedef uint32 Meaning;

#define IS_LITERAL 0x1000
#define IS_NUMBER 0x2000 /* a match's length or distance: the value plus the extra bits */
#define IS_END 0x4000
#define MEANING(kind, value, extra) ((Meaning) (value) << 16 | (kind) | (extra) << 8)
#define CODE_LENGTH(meaning) ((meaning) &0xFF)
#define EXTRA_BITS(meaning) ((meaning) >> 8 & 0xF)
#define VALUE(meaning) ((meaning) >> 16)
#define LOW_BITS(word, count) ((word) & ((UINT64CONST(1) << (count)) - 1))

typedef struct Code
{
	Meaning table[1 << LITERAL_TABLE_BITS];
	uint16 counts[MAX_CODE_LENGTH + 1];  /* of codes, by length */
	Meaning sorted[FIXED_LITERAL_CODES]; /* in the order of the codes */
} Code;

typedef struct Speculation
{
	Cursor *cursor;
	const uint8 *bytes;
	int64 base;   /* the position of `bytes` */
	size_t at;    /* in bits from there */
	size_t limit; /* a word can be loaded at any bit before this */

	Spill *text;
	Brake *brake;
	size_t offset; /* of the unit, in the spill */
	size_t count;  /* of its symbols */
	bool has_placeholders;

	Code literals;
	Code distances;
} Speculation;

/* At least 57 bits from bit `at` on. */
static inline uint64
word_at(const uint8 *bytes, size_t at)
{
	uint64 word;

	memcpy(&word, bytes + at / 8, sizeof(word));
#ifdef WORDS_BIGENDIAN
	word = pg_bswap64(word);
#endif
	return word >> at % 8;
}

/* Whether a word can be loaded. What ends within the input's last few bytes is left to zlib. */
static bool
has_input(Speculation *self)
{
	if (self->at < self->limit)
		return true;

	int64 position = self->base + (int64) self->at;
	size_t count;

	self->bytes = cursor_at(self->cursor, position / 8, sizeof(uint64), &count);
	self->at = position % 8;
	self->base = position - position % 8;
	self->limit = count >= sizeof(uint64) ? (count - sizeof(uint64) + 1) * 8 : 0;
	return self->limit > 0;
}

static bool
take_bits(Speculation *self, int count, uint32 *value)
{
	if (!has_input(self))
		return false;
	*value = LOW_BITS(word_at(self->bytes, self->at), count);
	self->at += count;
	return true;
}

static Meaning
plain_meaning(int symbol)
{
	return MEANING(IS_LITERAL, symbol, 0);
}

/* After the first eight lengths, each four have one more extra bit than those before. */
static Meaning
literal_meaning(int symbol)
{
	int index = symbol - END_OF_BLOCK - 1;
	int extra = index / 4 - 1;

	if (symbol <= END_OF_BLOCK)
		return symbol < END_OF_BLOCK ? plain_meaning(symbol) : IS_END;
	if (symbol >= MAX_LITERAL_CODES - 1)
		return symbol < MAX_LITERAL_CODES ? MEANING(IS_NUMBER, 258, 0) : 0;
	return index < 8 ? MEANING(IS_NUMBER, 3 + index, 0)
					 : MEANING(IS_NUMBER, 3 + ((4 + index % 4) << extra), extra);
}

/* After the first four distances, each two have one more. */
static Meaning
distance_meaning(int symbol)
{
	int extra = symbol / 2 - 1;

	if (symbol >= MAX_DISTANCE_CODES)
		return 0;
	return symbol < 4 ? MEANING(IS_NUMBER, 1 + symbol, 0)
					  : MEANING(IS_NUMBER, 1 + ((2 + symbol % 2) << extra), extra);
}

/* Codes are read from their first bit on, so a table's index is a code backwards. */
static uint32
next_code_backwards(uint32 backwards, int length)
{
	uint32 bit = 1U << (length - 1);

	while ((backwards & bit) != 0)
		bit >>= 1;
	return bit == 0 ? 0 : (backwards & (bit - 1)) | bit;
}

/*
 * Lengths have to use up all bit patterns. Distances alone may have one code of one bit, or none.
 */
static bool
build_code(Code *code, const uint8 *lengths, int count, Meaning (*meaning_of)(int), int table_bits)
{
	int firsts[MAX_CODE_LENGTH + 1];
	int used = 0;
	int unused = 1;

	memset(code->counts, 0, sizeof(code->counts));
	for (int i = 0; i < count; i++)
		code->counts[lengths[i]]++;
	for (int length = 1; length <= MAX_CODE_LENGTH; length++)
	{
		firsts[length] = used;
		used += code->counts[length];
		unused = unused * 2 - code->counts[length];
	}
	if (unused != 0 && !(meaning_of == distance_meaning && used == code->counts[1] && used <= 1))
		return false;
	for (int i = 0; i < count; i++)
		if (lengths[i] > 0)
			code->sorted[firsts[lengths[i]]++] = meaning_of(i) | lengths[i];

	uint32 backwards = 0;

	memset(code->table, 0, sizeof(Meaning) << table_bits);
	for (int i = 0; i < used && (int) CODE_LENGTH(code->sorted[i]) <= table_bits; i++)
	{
		int length = CODE_LENGTH(code->sorted[i]);

		for (uint32 index = backwards; index < 1U << table_bits; index += 1U << length)
			code->table[index] = code->sorted[i];
		backwards = next_code_backwards(backwards, length);
	}
	return true;
}

/* The codes of each length are consecutive numbers, which follow on from the shorter ones. */
static Meaning
decode_long(const Code *code, uint64 word)
{
	uint32 rank = 0;
	uint32 passed = 0;

	for (int length = 1; length <= MAX_CODE_LENGTH; length++, word >>= 1)
	{
		rank = rank * 2 + (word & 1);
		if (rank < code->counts[length])
			return code->sorted[passed + rank];
		rank -= code->counts[length];
		passed += code->counts[length];
	}
	return 0;
}

static inline Meaning
decode(const Code *code, uint64 word, int table_bits)
{
	Meaning meaning = code->table[LOW_BITS(word, table_bits)];

	return likely(meaning != 0) ? meaning : decode_long(code, word);
}

static bool
build_codes(Speculation *self, const uint8 *lengths, int literals, int distances)
{
	return lengths[END_OF_BLOCK] > 0 &&
		   build_code(&self->literals, lengths, literals, literal_meaning, LITERAL_TABLE_BITS) &&
		   build_code(&self->distances, lengths + literals, distances, distance_meaning,
					  DISTANCE_TABLE_BITS);
}

static bool
use_fixed_codes(Speculation *self)
{
	uint8 lengths[FIXED_LITERAL_CODES + FIXED_DISTANCE_CODES];

	for (int i = 0; i < FIXED_LITERAL_CODES; i++)
		lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : 8;
	memset(lengths + FIXED_LITERAL_CODES, 5, FIXED_DISTANCE_CODES);
	return build_codes(self, lengths, FIXED_LITERAL_CODES, FIXED_DISTANCE_CODES);
}

/* Symbol 16 repeats the length before it, and 17 and 18 are runs of zeros. */
static bool
read_lengths(Speculation *self, const Code *code, uint8 *lengths, uint32 count)
{
	for (uint32 i = 0; i < count;)
	{
		if (!has_input(self))
			return false;

		Meaning meaning = decode(code, word_at(self->bytes, self->at), LENGTH_TABLE_BITS);
		uint32 symbol = VALUE(meaning);
		uint32 run;

		self->at += CODE_LENGTH(meaning);
		if (symbol <= MAX_CODE_LENGTH)
		{
			lengths[i++] = symbol;
			continue;
		}
		if (!take_bits(self, symbol == 18 ? 7 : (int) symbol - 14, &run))
			return false;
		run += symbol == 18 ? 11 : 3;
		if (i + run > count || (symbol == 16 && i == 0))
			return false;
		memset(lengths + i, symbol == 16 ? lengths[i - 1] : 0, run);
		i += run;
	}
	return true;
}

static bool
read_dynamic_codes(Speculation *self)
{
	static const uint8 order[LENGTH_CODES] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
											  11, 4,  12, 3, 13, 2, 14, 1, 15};
	uint8 lengths[MAX_LITERAL_CODES + MAX_DISTANCE_CODES] = {0};
	uint32 counts;

	if (!take_bits(self, 14, &counts))
		return false;

	int literals = 257 + (int) (counts & 31);
	int distances = 1 + (int) (counts >> 5 & 31);

	for (uint32 i = 0, length; i < 4 + (counts >> 10); i++)
	{
		if (!take_bits(self, 3, &length))
			return false;
		lengths[order[i]] = length;
	}

	/* The distances' table is free until the lengths are read. */
	return literals <= MAX_LITERAL_CODES && distances <= MAX_DISTANCE_CODES &&
		   build_code(&self->distances, lengths, LENGTH_CODES, plain_meaning, LENGTH_TABLE_BITS) &&
		   read_lengths(self, &self->distances, lengths, literals + distances) &&
		   build_codes(self, lengths, literals, distances);
}

/* Returns the unit's first symbol, with room for `more` after those that it has; or NULL. */
static uint16 *
make_room(Speculation *self, size_t more)
{
	self->text->size = self->offset + self->count * sizeof(uint16);
	if (brake_is_on(self->brake) || !spill_reserve(self->text, more * sizeof(uint16)))
		return NULL;
	return (uint16 *) (self->text->bytes + self->offset);
}

static bool
copy_stored(Speculation *self)
{
	uint32 sizes;

	self->at = TYPEALIGN(8, self->at);
	if (!take_bits(self, 32, &sizes) || (sizes & 0xFFFF) != (~sizes >> 16))
		return false;

	size_t size = sizes & 0xFFFF;
	size_t count;
	const uint8 *bytes =
		cursor_at(self->cursor, (self->base + (int64) self->at) / 8, Max(size, 1), &count);
	uint16 *symbols = make_room(self, size + 1);

	if (count < size || symbols == NULL)
		return false;
	for (size_t i = 0; i < size; i++)
		symbols[self->count++] = bytes[i];
	self->at += size * 8;
	self->limit = 0;
	return true;
}

static void
copy_from_window(uint16 *first, uint16 *out, size_t distance, size_t length)
{
	ptrdiff_t from = (out - first) - (ptrdiff_t) distance;

	for (size_t i = 0; i < length; i++, from++)
		out[i] = from < 0 ? FIRST_PLACEHOLDER + DEFLATE_WINDOW + from : first[from];
}

static inline void
copy_match(uint16 *out, size_t distance, size_t length)
{
	const uint16 *from = out - distance;

	if (unlikely(distance < COPY_WIDTH))
	{
		for (size_t i = 0; i < length; i++)
			out[i] = from[i];
		return;
	}

	/* Most matches end within two copies, which spares them a branch that is hard to predict. */
	memcpy(out, from, COPY_WIDTH * sizeof(uint16));
	memcpy(out + COPY_WIDTH, from + COPY_WIDTH, COPY_WIDTH * sizeof(uint16));
	for (size_t i = (size_t) 2 * COPY_WIDTH; i < length; i += COPY_WIDTH)
		memcpy(out + i, from + i, COPY_WIDTH * sizeof(uint16));
}

/* Takes a code and its extra bits from `word`, and returns their number. */
static inline size_t
take_number(Meaning meaning, uint64 *word, size_t *at)
{
	uint64 rest = *word >> CODE_LENGTH(meaning);

	*word = rest >> EXTRA_BITS(meaning);
	*at += CODE_LENGTH(meaning) + EXTRA_BITS(meaning);
	return VALUE(meaning) + LOW_BITS(rest, EXTRA_BITS(meaning));
}

/*
 * Decodes until the input at hand or a stretch of room is used up, and then returns IS_LITERAL.
 * Otherwise it returns IS_END, or 0 for an invalid code. A word holds a whole match, which takes at
 * most 48 bits, or any five literals that the table knows.
 */
static Meaning
decode_stretch(Speculation *self, uint16 *first)
{
	const uint8 *bytes = self->bytes;
	size_t at = self->at;
	size_t limit = self->limit;
	uint16 *out = first + self->count;
	Meaning outcome = IS_LITERAL;

	for (const uint16 *end = out + STRETCH; at < limit && out < end;)
	{
		uint64 word = word_at(bytes, at);
		Meaning meaning = decode(&self->literals, word, LITERAL_TABLE_BITS);

		if ((meaning & IS_LITERAL) != 0)
		{
			for (int i = 0; i < 4 && (meaning & IS_LITERAL) != 0; i++)
			{
				*out++ = VALUE(meaning);
				at += CODE_LENGTH(meaning);
				word >>= CODE_LENGTH(meaning);
				meaning = self->literals.table[LOW_BITS(word, LITERAL_TABLE_BITS)];
			}
			continue;
		}

		size_t length = take_number(meaning, &word, &at);

		if (likely((meaning & IS_NUMBER) != 0))
			meaning = decode(&self->distances, word, DISTANCE_TABLE_BITS);
		if (unlikely((meaning & IS_NUMBER) == 0))
		{
			outcome = meaning & IS_END;
			break;
		}

		size_t distance = take_number(meaning, &word, &at);

		if (likely(distance <= (size_t) (out - first)))
			copy_match(out, distance, length);
		else
		{
			copy_from_window(first, out, distance, length);
			self->has_placeholders = true;
		}
		out += length;
	}
	self->at = at;
	self->count = out - first;
	return outcome;
}

static bool
decode_block(Speculation *self)
{
	Meaning outcome = IS_LITERAL;

	while (outcome == IS_LITERAL)
	{
		uint16 *first = make_room(self, STRETCH + TURN_ROOM);

		outcome = first != NULL && has_input(self) ? decode_stretch(self, first) : 0;
	}
	return outcome == IS_END;
}

static bool
read_block(Speculation *self, uint32 type)
{
	if (type == BLOCK_STORED)
		return copy_stored(self);
	if (type == BLOCK_FIXED)
		return use_fixed_codes(self) && decode_block(self);
	return type == BLOCK_DYNAMIC && read_dynamic_codes(self) && decode_block(self);
}

/* In place. The fixed count lets the compiler use vectors. */
static void
narrow(char *text, size_t size)
{
	uint16 symbols[64];
	uint8 bytes[lengthof(symbols)];
	size_t at = 0;

	for (; at + sizeof(bytes) <= size; at += sizeof(bytes))
	{
		memcpy(symbols, text + at * sizeof(uint16), sizeof(symbols));
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = symbols[i];
		memcpy(text + at, bytes, sizeof(bytes));
	}
	for (; at < size; at++)
		text[at] = (char) ((uint16 *) text)[at];
}

bool
speculate_unit(Cursor *cursor, Unit *unit, int64 to, Spill *text, Brake *brake)
{
	Speculation self = {.cursor = cursor,
						.base = unit->start,
						.text = text,
						.brake = brake,
						.offset = SHORTALIGN(text->size)};

	unit->offset = self.offset;
	unit->end = unit->start;
	for (uint32 header; !unit->is_final && unit->end < to && take_bits(&self, 3, &header) &&
						read_block(&self, header >> 1);)
	{
		unit->end = self.base + (int64) self.at;
		unit->size = self.count;
		unit->has_placeholders = self.has_placeholders;
		unit->is_final = (header & 1) != 0;
	}
	if (unit->end == unit->start)
		return false;
	if (unit->is_final)
		unit->end = (int64) TYPEALIGN64(8, unit->end);
	text->size = unit->offset + unit->size * (unit->has_placeholders ? sizeof(uint16) : 1);
	if (!unit->has_placeholders)
	{
		narrow(text->bytes + unit->offset, unit->size);
		unit->check = deflate_crc(0, text->bytes + unit->offset, unit->size);
	}
	return true;
}

/*
 * A code of n bits takes 2^-n of all bit patterns, and the header's first code must take them all.
 */
static bool
is_complete(uint64 lengths, int count)
{
	uint32 taken = 0;

	for (int i = 0; i < count; i++, lengths >>= 3)
		taken += 128 >> (lengths & 7) & 127;
	return taken == 128;
}

/*
 * | not final: 0 | dynamic: 0 1 | literal codes (5) | distance codes (5) | length codes (4) | ...
 * The two counts cannot be 30 or 31, so their upper four bits are not all set.
 */
uint32
speculate_starts(const uint8 *bytes)
{
	uint64 word = word_at(bytes, 0);
	uint64 four_set = word & word >> 1 & word >> 2 & word >> 3;
	uint32 starts = ~word & ~word >> 1 & word >> 2 & ~four_set >> 4 & ~four_set >> 9 & 0xFF;

	for (uint32 left = starts; left != 0; left &= left - 1)
	{
		int shift = pg_rightmost_one_pos32(left);

		if (!is_complete(word_at(bytes, shift + 17), 4 + (int) (word >> (shift + 13) & 15)))
			starts &= ~(1U << shift);
	}
	return starts;
}
