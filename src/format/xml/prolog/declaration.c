/* Where the parts of a prolog begin and end. */
#include "postgres.h"

#include "format/xml/prolog/declaration.h"

/* How far to look: enough for nearly every document, and then for most of the rest. */
#define SHORT_LOOK 256
#define LONG_LOOK ((size_t) 64 * 1024)

static bool
is_encoding_name(Text name)
{
	for (size_t i = 0; i < name.size; i++)
		if (!is_name_byte(name.bytes[i]) || name.bytes[i] == ':' || IS_HIGHBIT_SET(name.bytes[i]))
			return false;
	return name.size > 0 && name.bytes[0] >= 'A' && name.bytes[0] != '_';
}

const char *
declaration_read(const char *at, const char *end, Declaration *declaration)
{
	*declaration = (Declaration){0};
	for (at += strlen("<?xml");; at++)
	{
		at = skip_blanks(at, end);

		Text name = text_between(at, skip_name(at, end));

		at = skip_blanks(at + name.size, end);
		if (at == end || *at != '=')
			return at;
		at = skip_blanks(at + 1, end);
		if (at == end || (*at != '"' && *at != '\''))
			return at;

		char quote = *at;
		Text value = text_between(at + 1, skip_name(at + 1, end));

		at = value.bytes + value.size;
		if (at == end || *at != quote)
			return at;
		if (text_equals(name, TEXT_OF("encoding")) && is_encoding_name(value))
			declaration->encoding = value;
		else if (text_equals(name, TEXT_OF("standalone")))
			declaration->standalone = text_equals(value, TEXT_OF("yes"));
	}
}

Text
without_declaration(Text text)
{
	const char *end = text.bytes + text.size;
	Declaration ignored;

	if (!starts_with_declaration(text.bytes, end))
		return text;

	const char *close = declaration_read(text.bytes, end, &ignored);

	if (!STARTS_WITH(close, end, "?>"))
		return text;

	char *copy = pnstrdup(text.bytes, text.size);

	for (size_t i = 0; i < close - text.bytes + strlen("?>"); i++)
		copy[i] = copy[i] == '\n' ? '\n' : ' ';
	return (Text){copy, text.size};
}

bool
declaration_is_plain(const Declaration *declaration)
{
	Text name = declaration->encoding;

	return name.size == 0 ||
		   (name.size == strlen("UTF-8") && pg_strncasecmp(name.bytes, "UTF-8", name.size) == 0);
}

static bool
starts_with_remark(const char *at, const char *end)
{
	return STARTS_WITH(at, end, "<!--") || STARTS_WITH(at, end, "<?");
}

/* Steps over the comment or processing instruction at `at`. Returns NULL if the text ends first. */
static const char *
skip_remark(const char *at, const char *end)
{
	Text closing = at[1] == '!' ? TEXT_OF("-->") : TEXT_OF("?>");

	at = text_find(at + (at[1] == '!' ? strlen("<!--") : strlen("<?")), end, closing);
	return at != NULL ? at + closing.size : NULL;
}

bool
prolog_needs_filter(Stream *stream, bool any_encoding)
{
	for (size_t look = SHORT_LOOK; look <= LONG_LOOK; look *= LONG_LOOK / SHORT_LOOK)
	{
		size_t size = stream_peek_some(stream, look, look);
		const char *end = stream->next + size;
		const char *at = skip_blanks(stream->next, end);
		Declaration declaration = {0};

		if (starts_with_declaration(at, end))
			declaration_read(at, end, &declaration);
		if (any_encoding ? declaration.encoding.size > 0 : !declaration_is_plain(&declaration))
			return true;
		while (at != NULL && starts_with_remark(at, end))
			if ((at = skip_remark(at, end)) != NULL)
				at = skip_blanks(at, end);
		if (size < look || (at != NULL && end - at >= (ptrdiff_t) strlen("<!DOCTYPE")))
			return at != NULL && STARTS_WITH(at, end, "<!DOCTYPE");
	}
	return true;
}

const char *
doctype_end(const char *at, const char *end, bool may_be_broken)
{
	bool in_subset = false;

	while (at != NULL && at < end)
	{
		if ((*at == '"' || *at == '\'') && !(in_subset && may_be_broken))
		{
			at = memchr(at + 1, *at, end - at - 1);
			at = at != NULL ? at + 1 : NULL;
		}
		else if (in_subset && starts_with_remark(at, end))
			at = skip_remark(at, end);
		else if (in_subset && *at == ']')
		{
			/* "]]>" ends a CDATA section in an entity's value. */
			in_subset = may_be_broken;
			if (may_be_broken && at[-1] == ']')
				at++;
			else if ((at = skip_blanks(at + 1, end)) < end && *at == '>')
				return at + 1;
		}
		else if (!in_subset && *at == '>')
			return at + 1;
		else
			in_subset |= *at++ == '[';
	}
	return NULL;
}
