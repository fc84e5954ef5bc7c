/* Chooses the stages between a stored document and its text. */
#include "postgres.h"

#include "io/document.h"

Document *
document_create(MemoryContext context, const InputOptions *options)
{
	Document *self = MemoryContextAllocZero(context, sizeof(Document));

	self->options = options;
	self->given_encoding = options->encoding != NULL
							   ? encoding_by_name(options->encoding, strlen(options->encoding))
							   : ENCODING_UNKNOWN;
	self->decoder.stream.context = self->refusal.context = self->replay.context = context;
	return self;
}

/* Makes the text an empty stream, for the caller to fail. */
static Stream *
refusal(Document *self)
{
	stream_begin(&self->refusal, NULL);
	return self->text = &self->refusal;
}

static void
decode(Document *self, int encoding)
{
	if (encoding != PG_UTF8)
		self->text = decoder_begin(&self->decoder, self->text, encoding);
}

static bool
skip_mark(Document *self)
{
	if (!STREAM_STARTS_WITH(self->text, UTF8_MARK))
		return false;
	self->text->next += UTF8_MARK_SIZE;
	self->first_offset += UTF8_MARK_SIZE;
	return true;
}

/* By its byte order mark, or else by the zero half of a first character that is ASCII. */
static int
utf16_order(Stream *stream)
{
	if (stream_peek(stream, 2) < 2)
		return ENCODING_UNKNOWN;

	uint8 first = stream->next[0];
	uint8 second = stream->next[1];

	if ((first == 0xFF && second == 0xFE) || (first != 0 && first < 0x80 && second == 0))
		return ENCODING_UTF16LE;
	if ((first == 0xFE && second == 0xFF) || (first == 0 && second != 0 && second < 0x80))
		return ENCODING_UTF16BE;
	return ENCODING_UNKNOWN;
}

/* Without a mark, one NUL byte is too little to go by: it may be a fault in other text. */
static bool
looks_like_utf16(Stream *stream)
{
	size_t size = stream_peek(stream, 4);
	const char *at = stream->next;

	return utf16_order(stream) != ENCODING_UNKNOWN &&
		   ((at[0] != 0 && at[1] != 0) ||
			(size >= 4 && (at[0] == 0) == (at[2] == 0) && (at[1] == 0) == (at[3] == 0)));
}

static bool
is_ascii_in_utf32(const char *at, int place)
{
	for (int i = 0; i < 4; i++)
		if ((at[i] != 0) != (i == place) || IS_HIGHBIT_SET(at[i]))
			return false;
	return true;
}

/* By its byte order mark, or else by two first characters that are ASCII. */
static bool
looks_like_utf32(Stream *stream)
{
	if (STREAM_STARTS_WITH(stream, "\xFF\xFE\0\0") || STREAM_STARTS_WITH(stream, "\0\0\xFE\xFF"))
		return true;
	if (stream_peek(stream, 8) < 8)
		return false;

	int place = stream->next[0] != 0 ? 0 : 3;

	return is_ascii_in_utf32(stream->next, place) && is_ascii_in_utf32(stream->next + 4, place);
}

/* Follows the option or a byte order mark. Returns the encoding, if either settles it. */
static int
decode_as_marked(Document *self)
{
	int encoding = self->given_encoding;

	if (encoding == ENCODING_UTF32 ||
		(encoding == ENCODING_UNKNOWN && looks_like_utf32(self->text)))
		encoding = STREAM_STARTS_WITH(self->text, "\0\0") ? ENCODING_UTF32BE : ENCODING_UTF32LE;
	if (encoding == ENCODING_UTF16 ||
		(encoding == ENCODING_UNKNOWN && looks_like_utf16(self->text)))
		encoding =
			utf16_order(self->text) == ENCODING_UTF16BE ? ENCODING_UTF16BE : ENCODING_UTF16LE;

	/* These have no use for UTF-8's mark, but may have their own. */
	if (encoding_ascii_size(encoding) != 1)
	{
		decode(self, encoding);
		skip_mark(self);
		return encoding;
	}
	if (skip_mark(self) && encoding == ENCODING_UNKNOWN)
		encoding = PG_UTF8;
	if (encoding != ENCODING_UNKNOWN)
		decode(self, encoding);
	return encoding;
}

/* A second mark would become part of the first value or name, where nobody can see it. */
static void
refuse_second_mark(Document *self)
{
	if (self->first_offset > 0 && STREAM_STARTS_WITH(self->text, UTF8_MARK))
		stream_fail(refusal(self), ERRCODE_CHARACTER_NOT_IN_REPERTOIRE,
					"the document begins with more than one byte order mark");
}

static void
begin_filter(Document *self, const FilterStart *start)
{
	const FilterKind *kind = self->options->filter;

	if (self->filter == NULL)
		self->filter = kind->create(kind, self->replay.context);
	self->unfiltered = self->text;
	self->text = kind->begin(self->filter, self->text, start);
	self->filtering = true;
}

static void
filter_if_needed(Document *self, bool is_text, int marked, bool filter_all)
{
	const FilterKind *kind = self->options->filter;
	bool overridden = is_text || self->given_encoding != ENCODING_UNKNOWN;
	FilterStart start = {
		.encoding_fixed = overridden,
		.marked = overridden ? ENCODING_UNKNOWN : marked,
		.to_end = filter_all,
		.text = self->first_offset,
		.saved = self->first_offset,
	};

	/* Files that each have a mark can be joined to files that have none, but only in UTF-8. */
	self->encoding_fixed = overridden || encoding_is_wide(marked);
	if (filter_all || kind->is_needed(kind, self->text, &start))
		begin_filter(self, &start);
}

void
document_open(Document *self, Stream *bytes, bool is_text, bool filter_all)
{
	int marked = ENCODING_UNKNOWN;

	self->text = bytes;
	self->first_offset = 0;
	self->filtering = false;

	/* SQL_ASCII says nothing about the bytes, so there the option counts for text too. */
	if (is_text && GetDatabaseEncoding() != PG_SQL_ASCII)
	{
		decode(self, GetDatabaseEncoding());
		skip_mark(self);
	}
	else
		marked = decode_as_marked(self);
	refuse_second_mark(self);
	if (self->options->filter != NULL)
		filter_if_needed(self, is_text, marked, filter_all);
}

static size_t
produce_replay(Stream *stream, char *into, size_t room)
{
	Stream *rest = ((Document *) ((char *) stream - offsetof(Document, replay)))->rest;
	size_t count = stream_read(rest, into, room);

	if (count < room)
		stream_finish_like(stream, rest);
	return count;
}

void
document_refilter(Document *self, const char *text, size_t size, bool continues,
				  const FilterStart *start)
{
	stream_begin(&self->replay, produce_replay);
	stream_unread(&self->replay, text, size);
	self->replay.finished = !continues;
	self->rest = self->filtering ? self->unfiltered : self->text;
	self->text = &self->replay;
	self->encoding_fixed = start->encoding_fixed;
	begin_filter(self, start);
}

static bool
filter_stepped_aside(const Document *self)
{
	return self->filtering && self->options->filter->stepped_aside(self->filter);
}

bool
document_has_more(Document *self)
{
	if (stream_peek(self->text, 1) == 0 && filter_stepped_aside(self))
	{
		self->text = self->unfiltered;
		self->filtering = false;
	}
	return stream_peek(self->text, 1) > 0;
}

static size_t
copy_ahead(Stream *stream, char *into, size_t size)
{
	size_t count = stream_peek_some(stream, size, size);

	memcpy(into, stream->next, count);
	return count;
}

size_t
document_peek(Document *self, char *into, size_t size)
{
	size_t count = copy_ahead(self->text, into, size);

	if (count < size && filter_stepped_aside(self))
		count += copy_ahead(self->unfiltered, into + count, size - count);
	return count;
}
