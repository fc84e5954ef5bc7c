/* Characters as letters. */
#include "postgres.h"

#include "lib/qunique.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "base/compat.h"
#include "diagonal/letters.h"

/* Letters take 16 bits, and alignment keeps one number to itself. */
#define MAX_OTHERS 65000

#define READ_AHEAD 2048

void
letters_check_length(size_t letters)
{
	if (letters > MAX_LETTERS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("text to compare is longer than %d characters", MAX_LETTERS));
}

/* No server encoding has characters of more than four bytes, so a character's bytes name it. */
static uint32
next_character(const char **at, const char *end)
{
	int length = IS_HIGHBIT_SET(**at) ? pg_encoding_mblen(GetDatabaseEncoding(), *at) : 1;
	uint32 character = 0;

	for (; length > 0 && *at < end; length--)
		character = character << 8 | (uint8) * (*at)++;
	return character;
}

static int
compare_characters(const void *a, const void *b)
{
	return (*(const uint32 *) a > *(const uint32 *) b) -
		   (*(const uint32 *) a < *(const uint32 *) b);
}

static uint32
letter_of(const Alphabet *alphabet, uint32 character)
{
	if (character < FOREIGN_LETTER)
		return character;
	if (alphabet->other_count == 0)
		return FOREIGN_LETTER;

	const uint32 *found = alphabet->others;

	for (uint32 n = alphabet->other_count; n > 1; n -= n / 2)
		found += found[n / 2] <= character ? n / 2 : 0;
	return *found == character ? FOREIGN_LETTER + 1 + (found - alphabet->others) : FOREIGN_LETTER;
}

static uint32
translate(const Alphabet *alphabet, const char *text, uint32 length, void *into, bool is_wide)
{
	uint32 count = 0;

	for (const char *end = text + length; text < end; count++)
	{
		uint32 letter = letter_of(alphabet, next_character(&text, end));

		letters_check_length(count + 1);
		if (is_wide)
			((uint16 *) into)[count] = letter;
		else
			((uint8 *) into)[count] = letter;
	}
	return count;
}

/* Copies a text, and returns whether it is ASCII and short enough. It reads ahead to the next. */
static bool
copy_ascii(char *into, const char *text, uint32 length)
{
	typedef uint64 Words __attribute__((vector_size(16), aligned(1), may_alias));
	Words seen = {0, 0};

	if (length > MAX_LETTERS)
		return false;
	if (length < sizeof(Words))
	{
		for (uint32 i = 0; i < length; i++)
			seen[0] |= (uint8) (into[i] = text[i]);
		return seen[0] < FOREIGN_LETTER;
	}

	/* The last move overlaps the one before it. */
	uint32 last = length - sizeof(Words);

	for (uint32 i = 0; i < last; i += sizeof(Words))
	{
		__builtin_prefetch(text + i + READ_AHEAD);
		seen |= *(Words *) (into + i) = *(const Words *) (text + i);
	}
	seen |= *(Words *) (into + last) = *(const Words *) (text + last);
	return ((seen[0] | seen[1]) & UINT64CONST(0x8080808080808080)) == 0;
}

static uint32
encode_letters(const Encoder *encoder, const char *text, uint32 length, void *into)
{
	const Alphabet *alphabet = (const Alphabet *) encoder;

	if (alphabet->is_wide || !copy_ascii(into, text, length))
		return translate(alphabet, text, length, into, alphabet->is_wide);
	return length;
}

static void
collect_others(Alphabet *alphabet, const char *text, uint32 length)
{
	uint32 count = 0;

	alphabet->others = palloc(length * sizeof(uint32));
	for (const char *end = text + length; text < end;)
	{
		alphabet->others[count] = next_character(&text, end);
		count += alphabet->others[count] >= FOREIGN_LETTER;
	}
	qsort(alphabet->others, count, sizeof(uint32), compare_characters);
	alphabet->other_count = qunique(alphabet->others, count, sizeof(uint32), compare_characters);
	if (alphabet->other_count > MAX_OTHERS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("query has more than %d different characters outside ASCII", MAX_OTHERS));
}

void
alphabet_init(Alphabet *alphabet, const text *query, bool ascii_only)
{
	const char *bytes = VARDATA_ANY(query);
	uint32 length = VARSIZE_ANY_EXHDR(query);

	if (length > MAX_LETTERS)
		letters_check_length(pg_mbstrlen_with_len(bytes, length));
	*alphabet = (Alphabet){.query = palloc(length * sizeof(uint16))};

	bool is_ascii = copy_ascii((char *) alphabet->query, bytes, length);

	if (!is_ascii && !ascii_only)
		collect_others(alphabet, bytes, length);
	alphabet->size = FOREIGN_LETTER + 1 + alphabet->other_count;
	alphabet->is_wide = alphabet->size > PG_UINT8_MAX + 1;
	alphabet->encoder.encode = encode_letters;
	alphabet->encoder.copy = alphabet->is_wide ? NULL : copy_ascii;
	alphabet->encoder.growth = alphabet->encoder.unit = alphabet->is_wide ? 2 : 1;
	if (is_ascii)
	{
		for (uint32 i = 0; i < length; i++)
			alphabet->query[i] = (uint8) bytes[i];
		alphabet->query_length = length;
	}
	else
		alphabet->query_length = translate(alphabet, bytes, length, alphabet->query, true);
}
