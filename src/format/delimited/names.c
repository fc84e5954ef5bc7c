/* Matches headings to columns, ignoring case, blanks and punctuation. */
#include "postgres.h"

#include "common/hashfn.h"
#include "mb/pg_wchar.h"

#include "format/delimited/names.h"
#include "kernels/match/unicode.h"

/* The letters and digits of a name, folded. One that fills its key has to be spelled exactly. */
typedef struct Key
{
	uint32 length;
	uint32 codes[NAMEDATALEN];
} Key;

typedef struct Entry
{
	uint32 hash;
	uint32 column;
	const char *text; /* UTF-8 */
	Key key;
} Entry;

struct Names
{
	int count;
	Entry sorted[FLEXIBLE_ARRAY_MEMBER]; /* by hash, then column */
};

static bool
make_key(Key *key, const char *text, uint32 size)
{
	key->length = 0;
	for (uint32 at = 0, length, code; at < size && key->length < NAMEDATALEN; at += length)
	{
		length = utf8_decode((const u8 *) text + at, size - at, &code);
		if (length == 0)
			return false;
		if (code != '_' && is_word_at((const u8 *) text + at, length))
			key->codes[key->length++] = fold_character(code);
	}
	return true;
}

static uint32
hash_key(const Key *key)
{
	return hash_bytes((const uint8 *) key->codes, (int) (key->length * sizeof(uint32)));
}

static int
compare_names(const void *a, const void *b)
{
	const Entry *first = a;
	const Entry *second = b;

	if (first->hash != second->hash)
		return first->hash < second->hash ? -1 : 1;
	return (int) first->column - (int) second->column;
}

Names *
names_from_texts(const char *const *texts, int count)
{
	Names *names = palloc(offsetof(Names, sorted) + count * sizeof(Entry));

	names->count = 0;
	for (int i = 0; i < count; i++)
	{
		if (texts[i] == NULL)
			continue;

		Entry *name = &names->sorted[names->count++];

		name->column = i;
		name->text = texts[i];
		(void) make_key(&name->key, name->text, strlen(name->text));
		name->hash = hash_key(&name->key);
	}
	qsort(names->sorted, names->count, sizeof(Entry), compare_names);
	return names;
}

const char *
name_in_utf8(const char *name)
{
	return GetDatabaseEncoding() == PG_SQL_ASCII
			   ? name
			   : pg_server_to_any(name, (int) strlen(name), PG_UTF8);
}

Names *
names_create(const Shape *shape)
{
	const char **texts = palloc(shape->column_count * sizeof(char *));

	for (int i = 0; i < shape->column_count; i++)
		texts[i] = name_in_utf8(shape->columns[i].name);
	return names_from_texts(texts, shape->column_count);
}

uint32
names_find(const Names *names, const char *text, int size, uint32 *rival)
{
	uint32 found = NONE;
	int low = 0;
	Key key;

	*rival = NONE;
	if (size > MAX_HEADING_SIZE || !make_key(&key, text, size))
		return NONE;

	uint32 hash = hash_key(&key);

	for (int high = names->count; low < high;)
	{
		int middle = low + (high - low) / 2;

		if (names->sorted[middle].hash < hash)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < names->count && names->sorted[low].hash == hash; low++)
	{
		const Entry *name = &names->sorted[low];

		if (strlen(name->text) == (size_t) size && memcmp(name->text, text, size) == 0)
		{
			*rival = NONE;
			return name->column;
		}
		if (key.length > 0 && key.length < NAMEDATALEN && key.length == name->key.length &&
			memcmp(key.codes, name->key.codes, key.length * sizeof(uint32)) == 0)
			*(found == NONE ? &found : rival) = name->column;
	}
	return found;
}
