/* Pieces of UTF-8 text, and tables of things by name. */
#ifndef GPUXML_FORMAT_XML_PROLOG_TEXT_H
#define GPUXML_FORMAT_XML_PROLOG_TEXT_H

typedef struct Text
{
	const char *bytes;
	size_t size;
} Text;

#define TEXT_OF(literal) ((Text){literal, sizeof(literal) - 1})

/* Whether the bytes from `at` to `end` begin with a string literal. */
#define STARTS_WITH(at, end, literal)                                                              \
	((size_t) ((end) - (at)) >= sizeof(literal) - 1 &&                                             \
	 memcmp(at, literal, sizeof(literal) - 1) == 0)

static inline Text
text_between(const char *begin, const char *end)
{
	return (Text){begin, end - begin};
}

static inline bool
text_equals(Text a, Text b)
{
	return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

static inline bool
xml_is_blank(char c)
{
	return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

static inline const char *
skip_blanks(const char *at, const char *end)
{
	while (at < end && xml_is_blank(*at))
		at++;
	return at;
}

/* Takes every byte from 0x80 up for part of a name: the kernels know which are. */
static inline bool
is_name_byte(char c)
{
	return (uint8) ((c | 0x20) - 'a') < 26 || (uint8) (c - '0') <= ':' - '0' || c == '_' ||
		   c == '-' || c == '.' || IS_HIGHBIT_SET(c);
}

static inline const char *
skip_name(const char *at, const char *end)
{
	while (at < end && is_name_byte(*at))
		at++;
	return at;
}

/* Where `wanted` first stands, or NULL. Quick if its first byte is rare. */
extern const char *text_find(const char *at, const char *end, Text wanted);

/* A copy in which each line end is LF, and the offset in the original of an offset in that. */
extern Text text_with_plain_line_ends(Text text);
extern size_t text_offset_with_line_ends(Text text, size_t plain_offset);

/* The text clipped, and made valid in the database encoding, for a message. */
extern char *text_for_message(Text text);

/* A NULL table is empty. A table keeps the pointers that it is given. */
typedef struct names_hash NameTable;

extern void *name_find(NameTable *table, Text name);

/* Returns false, and adds nothing, if the name is taken. */
extern bool name_add(NameTable **table, Text name, void *value);

#endif
