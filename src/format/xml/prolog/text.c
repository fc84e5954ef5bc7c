/* Pieces of UTF-8 text, and tables of things by name. */
#include "postgres.h"

#include "common/hashfn.h"
#include "mb/pg_wchar.h"

#include "base/problem.h"
#include "format/xml/prolog/text.h"

typedef struct NameEntry
{
	Text name;
	void *value;
	char status;
} NameEntry;

#define SH_PREFIX names
#define SH_ELEMENT_TYPE NameEntry
#define SH_KEY_TYPE Text
#define SH_KEY name
#define SH_HASH_KEY(table, key) hash_bytes((const unsigned char *) (key).bytes, (int) (key).size)
#define SH_EQUAL(table, a, b) text_equals(a, b)
#define SH_SCOPE static inline pg_attribute_unused()
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

const char *
text_find(const char *at, const char *end, Text wanted)
{
	for (; end - at >= (ptrdiff_t) wanted.size; at++)
	{
		at = memchr(at, wanted.bytes[0], end - at - (wanted.size - 1));
		if (at == NULL || memcmp(at, wanted.bytes, wanted.size) == 0)
			return at;
	}
	return NULL;
}

static bool
is_cr_before_lf(Text text, size_t at)
{
	return text.bytes[at] == '\r' && at + 1 < text.size && text.bytes[at + 1] == '\n';
}

Text
text_with_plain_line_ends(Text text)
{
	char *copy = palloc(text.size + 1);
	size_t size = 0;

	for (size_t at = 0; at < text.size; at++)
		if (!is_cr_before_lf(text, at))
			copy[size++] = (char) (text.bytes[at] == '\r' ? '\n' : text.bytes[at]);
	copy[size] = '\0';
	return (Text){copy, size};
}

size_t
text_offset_with_line_ends(Text text, size_t plain_offset)
{
	size_t at = 0;

	for (; at < text.size && plain_offset > 0; at++)
		plain_offset -= !is_cr_before_lf(text, at);
	return at;
}

char *
text_for_message(Text text)
{
	return clip_value(text.bytes, text.size);
}

void *
name_find(NameTable *table, Text name)
{
	NameEntry *entry = table != NULL ? names_lookup(table, name) : NULL;

	return entry != NULL ? entry->value : NULL;
}

bool
name_add(NameTable **table, Text name, void *value)
{
	bool taken;

	if (*table == NULL)
		*table = names_create(CurrentMemoryContext, 4, NULL);

	NameEntry *entry = names_insert(*table, name, &taken);

	if (!taken)
		entry->value = value;
	return !taken;
}
