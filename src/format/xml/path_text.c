/* The tokens of a path, and the errors about one. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "format/xml/path_text.h"

#define DIGITS "0123456789"

void
xpath_refuse(const char *what)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("%s is not supported in paths",
				   pg_any_to_server(what, (int) strlen(what), PG_UTF8)));
}

void
xpath_too_complex(const char *what, int limit)
{
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("path has more than %d %s", limit, what));
}

PathText
path_text_begin(const char *path)
{
	if (strlen(path) > XPATH_MAX_LENGTH)
		xpath_too_complex("bytes", XPATH_MAX_LENGTH);
	return (PathText){.at = path};
}

void
path_give_up(PathText *text, const char *what)
{
	if (text->refusal == NULL)
		text->refusal = what;
	text->at = "";
}

void
path_syntax_error(const PathText *text, const char *expected)
{
	int length = pg_encoding_mbcliplen(PG_UTF8, text->at, (int) strlen(text->at), 30);

	if (text->refusal != NULL)
		return;
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			length == 0 ? errmsg("invalid path: expected %s at its end", expected)
						: errmsg("invalid path: expected %s at \"%s\"", expected,
								 pg_any_to_server(pnstrdup(text->at, length), length, PG_UTF8)));
}

static const char *
after_blanks(const char *at)
{
	return at + strspn(at, " \t\r\n");
}

static char
next_byte(PathText *text)
{
	text->at = after_blanks(text->at);
	return *text->at;
}

static bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool
starts_name(char c)
{
	return IS_HIGHBIT_SET(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* The length of the name, without a colon, at `at`. */
static size_t
name_length(const char *at)
{
	size_t length = 0;

	while (starts_name(at[length]) ||
		   (length > 0 && (is_digit(at[length]) || at[length] == '-' || at[length] == '.')))
		length++;
	return length;
}

bool
path_peek(PathText *text, const char *token)
{
	return next_byte(text) == *token && strncmp(text->at, token, strlen(token)) == 0;
}

bool
path_take(PathText *text, const char *token)
{
	bool found = path_peek(text, token);

	text->at += found ? strlen(token) : 0;
	return found;
}

static bool
peek_word(PathText *text, const char *word)
{
	return path_peek(text, word) && name_length(text->at) == strlen(word);
}

bool
path_take_word(PathText *text, const char *word)
{
	return peek_word(text, word) && path_take(text, word);
}

void
path_expect(PathText *text, const char *token)
{
	if (!path_take(text, token))
		path_syntax_error(text, psprintf("\"%s\"", token));
}

bool
path_at_end(PathText *text)
{
	return next_byte(text) == '\0';
}

bool
path_at_number(PathText *text)
{
	bool has_point = next_byte(text) == '.';

	return is_digit(text->at[has_point]);
}

bool
path_at_literal(PathText *text)
{
	return next_byte(text) == '\'' || *text->at == '"';
}

bool
path_at_step(PathText *text)
{
	return !path_at_end(text) && (starts_name(*text->at) || strchr("*@.#", *text->at) != NULL);
}

bool
path_name_before(PathText *text, const char *token)
{
	size_t length = name_length(text->at = after_blanks(text->at));

	return length > 0 && strncmp(after_blanks(text->at + length), token, strlen(token)) == 0;
}

bool
path_at_call(PathText *text)
{
	return path_name_before(text, "(") && !peek_word(text, "text") && !peek_word(text, "node") &&
		   !peek_word(text, "comment") && !peek_word(text, "processing-instruction");
}

char *
path_take_name(PathText *text, const char *expected)
{
	size_t length = name_length(text->at);

	if (length == 0)
		path_syntax_error(text, expected);
	text->at += length;
	return pnstrdup(text->at - length, length);
}

void
path_take_name_test(PathText *text, char **prefix, char **local)
{
	*prefix = *local = NULL;
	if (path_take(text, "*"))
		return;
	*local = path_take_name(text, "a step");
	if (*text->at != ':')
		return;
	text->at++;
	*prefix = *local;
	*local = *text->at == '*' && path_take(text, "*") ? NULL : path_take_name(text, "a name");
}

char *
path_take_literal(PathText *text)
{
	const char *begin = text->at + 1;
	const char *end = strchr(begin, *text->at);

	Assert(text->refusal == NULL);
	if (end == NULL)
		path_syntax_error(text, "a closing quote for the string");
	text->at = end + 1;
	return pnstrdup(begin, end - begin);
}

char *
path_take_number(PathText *text)
{
	const char *whole = text->at + strspn(text->at, "0");
	int whole_length = (int) strspn(whole, DIGITS);
	const char *fraction = whole + whole_length + (whole[whole_length] == '.');
	int length = fraction > whole + whole_length ? (int) strspn(fraction, DIGITS) : 0;

	text->at = fraction + length;
	while (length > 0 && fraction[length - 1] == '0')
		length--;
	return psprintf("%.*s%s%.*s", Max(whole_length, 1), whole_length > 0 ? whole : "0",
					length > 0 ? "." : "", length, fraction);
}

void
path_nest(PathText *text)
{
	if (++text->nesting > XPATH_MAX_NESTING)
		xpath_too_complex("levels of nesting", XPATH_MAX_NESTING);
}
