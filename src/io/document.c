/* Chooses the stages between a stored document and its text. */
#include "postgres.h"

#include "format/xml/prolog/declaration.h"
#include "io/document.h"

void
input_options_read(InputOptions *into, Options *options, bool xml, bool strict_by_default)
{
	static const char *const invalid_chars[] = {"error", "replace", NULL};

	*into = (InputOptions){.xml = xml, .encoding = option_string(options, "encoding")};
	if (into->encoding != NULL &&
		encoding_by_name(into->encoding, strlen(into->encoding)) == ENCODING_UNKNOWN)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("encoding \"%s\" is not supported", into->encoding),
				errhint("Use UTF-8, UTF-16 or an encoding that PostgreSQL converts from, such as "
						"WIN1252."));
	if (!xml)
		return;
	into->strict = option_bool(options, "strict", strict_by_default);
	into->dtd = option_string(options, "dtd");
	into->skip_doctype = option_bool(options, "skip_doctype", false);
	into->html_entities = option_bool(options, "html_entities", false);
	into->replace_invalid_chars = option_choice(options, "invalid_chars", invalid_chars, 0) == 1;
}

void
document_init(Document *self, Run *run, const InputOptions *options)
{
	self->options = options;
	self->given_encoding = options->encoding != NULL
							   ? encoding_by_name(options->encoding, strlen(options->encoding))
							   : ENCODING_UNKNOWN;
	self->stored.run = run;
	self->stored.file = -1;
	self->decoder.prepared = PG_UTF8;
	self->stored.stream.context = self->decompressor.stream.context = run->context;
	self->decoder.stream.context = self->refusal.context = self->replay.context = run->context;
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
	Stream *text = self->text;

	stream_peek(text, strlen(UTF8_MARK));
	if (!STARTS_WITH(text->next, text->end, UTF8_MARK))
		return false;
	text->next += strlen(UTF8_MARK);
	self->first_offset += strlen(UTF8_MARK);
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
looks_like_utf32(Stream *stream)
{
	stream_peek(stream, 4);
	return STARTS_WITH(stream->next, stream->end, "\xFF\xFE\0\0") ||
		   STARTS_WITH(stream->next, stream->end, "\0\0\xFE\xFF");
}

/* Follows the option or a byte order mark. Returns the encoding, if either settles it. */
static int
decode_as_marked(Document *self)
{
	int encoding = self->given_encoding;

	if (encoding == ENCODING_UNKNOWN && looks_like_utf32(self->text))
	{
		stream_fail(refusal(self), ERRCODE_FEATURE_NOT_SUPPORTED,
					"encoding \"UTF-32\" is not supported");
		return PG_UTF8;
	}
	if (encoding == ENCODING_UTF16 ||
		(encoding == ENCODING_UNKNOWN && looks_like_utf16(self->text)))
		encoding =
			utf16_order(self->text) == ENCODING_UTF16BE ? ENCODING_UTF16BE : ENCODING_UTF16LE;
	if (encoding_is_utf16(encoding))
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

static void
begin_filter(Document *self, const FilterStart *start)
{
	if (self->filter == NULL)
		self->filter = filter_create(self->stored.run->context, self->options);
	self->unfiltered = self->text;
	self->text = filter_begin(self->filter, self->text, start);
	self->filtering = true;
}

static void
open_xml(Document *self, bool is_text, int marked)
{
	const InputOptions *options = self->options;
	bool overridden = is_text || self->given_encoding != ENCODING_UNKNOWN;

	/* Files that each have a mark can be joined to files that have none, but not in UTF-16. */
	self->encoding_fixed = overridden || encoding_is_utf16(marked);
	if (self->always_filter || options->dtd != NULL || options->html_entities ||
		options->replace_invalid_chars ||
		prolog_needs_filter(self->text, !overridden && encoding_is_utf16(marked)))
		begin_filter(self, &(FilterStart){
							   .encoding_fixed = overridden,
							   .marked = overridden ? ENCODING_UNKNOWN : marked,
							   .to_end = self->always_filter,
							   .text = self->first_offset,
							   .saved = self->first_offset,
						   });
}

void
document_open(Document *self, Source *source, int index)
{
	int marked = ENCODING_UNKNOWN;

	decompressor_stop(&self->decompressor);
	self->text = stored_open(&self->stored, source, index);
	self->first_offset = 0;
	self->filtering = false;
	if (source->is_text)
	{
		/* SQL_ASCII says nothing about the bytes, so there the option counts for text too. */
		int encoding = GetDatabaseEncoding();

		if (encoding == PG_SQL_ASCII)
			decode_as_marked(self);
		else
		{
			decode(self, encoding);
			skip_mark(self);
		}
	}
	else
	{
		size_t size = stream_peek(self->text, COMPRESSION_MAGIC_SIZE);
		Compression compression = compression_of(self->text->next, size);

		if (compression != COMPRESSION_NONE)
			self->text = decompressor_begin(&self->decompressor, &self->stored, compression);
		marked = decode_as_marked(self);
	}
	if (self->options->xml)
		open_xml(self, source->is_text, marked);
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
	stream_preload(&self->replay, text, size);
	self->replay.finished = !continues;
	self->rest = self->filtering ? self->unfiltered : self->text;
	self->text = &self->replay;
	self->encoding_fixed = start->encoding_fixed;
	self->always_filter = true;
	begin_filter(self, start);
}

bool
document_has_more(Document *self)
{
	if (self->filtering && stream_peek(self->text, 1) == 0 && filter_stepped_aside(self->filter))
	{
		self->text = self->unfiltered;
		self->filtering = false;
	}
	if (document_is_plain_file(self) && stored_unread(&self->stored) > 0)
		return true;
	return stream_peek(self->text, 1) > 0;
}
