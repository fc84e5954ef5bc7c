/* A first look at how an XML document begins. */
#include "postgres.h"

#include "prolog/declaration.h"

/* How far to look: enough for nearly every document, and then for the rest. */
#define SHORT_LOOK 256
#define LONG_LOOK ((size_t) 1024 * 1024)

static const char *
skip_blanks(const char *at, const char *end)
{
	while (at < end && xml_is_blank(*at))
		at++;
	return at;
}

static bool
is_letter(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static bool
is_encoding_name(const char *name, size_t size)
{
	for (size_t i = 1; i < size; i++)
		if (!is_letter(name[i]) && !(name[i] >= '0' && name[i] <= '9') && name[i] != '.' &&
			name[i] != '_' && name[i] != '-')
			return false;
	return size > 0 && is_letter(name[0]);
}

/* Reads name="value" pairs for as long as there are any, and returns where they stop. */
static const char *
read_pairs(const char *start, const char *at, const char *end, Declaration *declaration)
{
	for (;;)
	{
		const char *name = at = skip_blanks(at, end);

		while (at < end && is_letter(*at))
			at++;

		size_t name_size = at - name;

		at = skip_blanks(at, end);
		if (at == end || *at != '=')
			return at;
		at = skip_blanks(at + 1, end);
		if (at == end || (*at != '"' && *at != '\''))
			return at;

		const char *value = at + 1;

		at = memchr(value, *at, end - value);
		if (at == NULL)
			return end;
		if (name_size == strlen("encoding") && STARTS_WITH(name, end, "encoding") &&
			declaration->encoding_size == 0 && is_encoding_name(value, at - value))
		{
			declaration->encoding_at = value - start;
			declaration->encoding_size = at - value;
		}
		else if (STARTS_WITH(name, end, "standalone"))
			declaration->standalone = STARTS_WITH(value, at, "yes");
		at++;
	}
}

bool
declaration_peek(Stream *stream, Declaration *declaration)
{
	for (size_t look = SHORT_LOOK;; look = LONG_LOOK)
	{
		size_t size = stream_peek_some(stream, look, look);
		const char *end = stream->next + size;
		const char *at = skip_blanks(stream->next, end);
		const char *pairs = at + strlen("<?xml");
		bool found = STARTS_WITH(at, end, "<?xml") && pairs < end && xml_is_blank(*pairs);

		*declaration = (Declaration){0};
		at = found ? read_pairs(stream->next, pairs, end, declaration) : pairs;
		if (at < end || size < look || look == LONG_LOOK)
			return found;
	}
}

bool
declaration_is_plain(const Stream *stream, const Declaration *declaration)
{
	return declaration->encoding_size == 0 ||
		   (declaration->encoding_size == strlen("UTF-8") &&
			pg_strncasecmp(stream->next + declaration->encoding_at, "UTF-8", strlen("UTF-8")) == 0);
}

/* Returns NULL if the text ends first. */
static const char *
skip_comments_and_instructions(const char *at, const char *end)
{
	for (;;)
	{
		at = skip_blanks(at, end);

		bool comment = STARTS_WITH(at, end, "<!--");

		if (!comment && !STARTS_WITH(at, end, "<?"))
			return end - at >= (ptrdiff_t) strlen("<!DOCTYPE") ? at : NULL;
		at += comment ? strlen("<!----") : strlen("<??");
		for (;; at++)
		{
			if (at >= end || (at = memchr(at, '>', end - at)) == NULL)
				return NULL;
			if (comment ? at[-1] == '-' && at[-2] == '-' : at[-1] == '?')
				break;
		}
		at++;
	}
}

bool
doctype_may_follow(Stream *stream)
{
	for (size_t look = SHORT_LOOK; look <= LONG_LOOK; look *= 64)
	{
		size_t size = stream_peek_some(stream, look, look);
		const char *end = stream->next + size;
		const char *at = skip_comments_and_instructions(stream->next, end);

		if (at != NULL)
			return STARTS_WITH(at, end, "<!DOCTYPE");
		if (size < look)
			return false;
	}
	return true;
}
