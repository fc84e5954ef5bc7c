/* Streams that turn text into UTF-8. */
#include "postgres.h"

#include "catalog/namespace.h"

#include "io/decode.h"
#include "kernels/lib/bytes.h"

/* Longer than any one character, in any encoding. */
#define LONGEST_CHARACTER 8

/* The most that one call takes in, which keeps it short enough to be cancelled. */
#define STEP ((size_t) 1024 * 1024)

/* ASCII is looked for this many bytes at a time: one Block. */
#define RUN 64

/* Names that pg_char_to_encoding() lacks, in lower case and without punctuation. */
static const struct
{
	const char *name;
	int encoding;
} aliases[] = {
	{"ansix341968", PG_SQL_ASCII},
	{"ascii", PG_SQL_ASCII},
	{"cp1250", PG_WIN1250},
	{"cp1251", PG_WIN1251},
	{"cp1252", PG_WIN1252},
	{"cp1253", PG_WIN1253},
	{"cp1254", PG_WIN1254},
	{"cp1255", PG_WIN1255},
	{"cp1256", PG_WIN1256},
	{"cp1257", PG_WIN1257},
	{"cp1258", PG_WIN1258},
	{"cp819", PG_LATIN1},
	{"cp866", PG_WIN866},
	{"cp874", PG_WIN874},
	{"cp932", PG_SJIS},
	{"cp936", PG_GBK},
	{"cp949", PG_UHC},
	{"cp950", PG_BIG5},
	{"gb2312", PG_GBK},
	{"ibm819", PG_LATIN1},
	{"ibm866", PG_WIN866},
	{"iso10646ucs2", ENCODING_UTF16},
	{"iso646us", PG_SQL_ASCII},
	{"iso885911", PG_WIN874},
	{"iso885911987", PG_LATIN1},
	{"iso88598i", PG_ISO_8859_8},
	{"ksc56011987", PG_UHC},
	{"l1", PG_LATIN1},
	{"l2", PG_LATIN2},
	{"tis620", PG_WIN874},
	{"ucs2", ENCODING_UTF16},
	{"usascii", PG_SQL_ASCII},
	{"utf16", ENCODING_UTF16},
	{"utf16be", ENCODING_UTF16BE},
	{"utf16le", ENCODING_UTF16LE},
	{"utf8", PG_UTF8},
	{"windows31j", PG_SJIS},
};

int
encoding_by_name(const char *name, size_t length)
{
	char key[NAMEDATALEN];
	size_t size = 0;

	if (length >= sizeof(key))
		return ENCODING_UNKNOWN;
	for (size_t i = 0; i < length; i++)
	{
		char c = (char) pg_ascii_tolower(name[i]);

		if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'))
			key[size++] = c;
	}
	key[size] = '\0';
	for (size_t i = 0; i < lengthof(aliases); i++)
		if (strcmp(key, aliases[i].name) == 0)
			return aliases[i].encoding;

	int encoding = pg_char_to_encoding(key);

	return encoding < 0 || encoding == PG_MULE_INTERNAL ? ENCODING_UNKNOWN : encoding;
}

const char *
encoding_name(int encoding)
{
	if (encoding_is_utf16(encoding))
		return "UTF-16";
	return encoding == PG_SQL_ASCII ? "US-ASCII" : pg_encoding_to_char(encoding);
}

/* The next character could not be decoded, or there is none. */
static void
finish(Decoder *self, size_t character_size)
{
	Stream *from = self->from;
	size_t pending = stream_pending(from);
	char shown[LONGEST_CHARACTER * sizeof(" 0x00")] = "";

	if (pending == 0 || (pending < character_size && from->fault != NULL))
	{
		stream_finish_like(&self->stream, from);
		return;
	}
	for (size_t i = 0; i < Min(pending, character_size); i++)
		sprintf(shown + strlen(shown), " 0x%02x", (uint8) from->next[i]);
	stream_fail(&self->stream, ERRCODE_CHARACTER_NOT_IN_REPERTOIRE,
				"invalid byte sequence for encoding \"%s\":%s", encoding_name(self->encoding),
				shown)
		->hint = "If the source has another encoding, name it in the option \"encoding\".";
}

/* How many pending bytes to decode into `room`, after making at least `size` pending. */
static size_t
take_input(Decoder *self, size_t size, size_t room)
{
	size_t available = stream_peek_some(self->from, size, Min(room, STEP));
	const char *begin = self->from->next;
	const char *end = begin + available;

	if (!self->pauses || available == 0)
		return available;

	/* The "?" may have been the last byte of the call before. */
	if (*begin == '>')
		return 1;
	for (const char *at = begin; (at = memchr(at, '?', end - at)) != NULL && ++at < end;)
		if (*at == '>')
			return at + 1 - begin;
	return available;
}

static size_t
produce_single_byte(Stream *stream, char *into, size_t room)
{
	Decoder *self = (Decoder *) stream;
	size_t available = take_input(self, 1, room);
	const char *in = self->from->next;
	const char *end = in + available;
	char *out = into;

	while (in < end && out + MAX_MULTIBYTE_CHAR_LEN <= into + room)
	{
		if (!IS_HIGHBIT_SET(*in) && end - in >= RUN && into + room - out >= RUN)
		{
			Block block;

			block_load(&block, (const u8 *) in);
			memcpy(out, in, RUN);

			u64 high = block_high(&block);
			size_t ascii = high == 0 ? RUN : CTZ64(high);

			in += ascii;
			out += ascii;
			continue;
		}
		if (!IS_HIGHBIT_SET(*in))
			*out++ = *in++;
		else
		{
			int index = *in & 0x7F;

			if (self->upper[index].size == 0)
				break;
			memcpy(out, self->upper[index].bytes, sizeof(self->upper[index].bytes));
			out += self->upper[index].size;
			in++;
		}
	}
	self->from->next = in;
	if (out == into)
		finish(self, 1);
	return out - into;
}

/* Converts what it can, and returns the bytes consumed. `into` receives a C string. */
static int
convert(const Decoder *self, const char *bytes, size_t size, char *into, size_t room)
{
	return pg_do_encoding_conversion_buf(self->conversion, self->encoding, PG_UTF8,
										 (unsigned char *) bytes, (int) size,
										 (unsigned char *) into, (int) room, true);
}

static size_t
produce_multibyte(Stream *stream, char *into, size_t room)
{
	Decoder *self = (Decoder *) stream;
	Stream *from = self->from;
	size_t available = take_input(self, LONGEST_CHARACTER, room);
	int used = available > 0 ? convert(self, from->next, available, into, Min(room, STEP)) : 0;

	from->next += used;
	if (used > 0)
		return strlen(into);

	/* The length of a GB18030 character depends on its second byte. */
	finish(self, available >= 2 ? pg_encoding_mblen(self->encoding, from->next) : 2);
	return 0;
}

/* Narrows RUN bytes of UTF-16, and returns whether they were all ASCII. */
static bool
narrow_ascii(const uint8 *restrict in, int high, char *restrict out)
{
	uint8 beyond = 0;

	for (int i = 0; i < RUN / 2; i++)
	{
		uint8 upper = high ? in[2 * i + 1] : in[2 * i];
		uint8 lower = high ? in[2 * i] : in[2 * i + 1];

		beyond |= upper | (lower & 0x80);
		out[i] = (char) lower;
	}
	return beyond == 0;
}

static size_t
produce_utf16(Stream *stream, char *into, size_t room)
{
	Decoder *self = (Decoder *) stream;
	size_t available = stream_peek_some(self->from, 4, STEP);
	const uint8 *in = (const uint8 *) self->from->next;
	const uint8 *end = in + available;
	int high = self->encoding == ENCODING_UTF16LE;
	char *out = into;
	size_t size = 2;

	for (const uint8 *mixed_until = in;
		 end - in >= 2 && out + MAX_MULTIBYTE_CHAR_LEN <= into + room; in += size)
	{
		if (in >= mixed_until && end - in >= RUN && into + room - out >= RUN)
		{
			size = RUN;
			if (narrow_ascii(in, high, out))
			{
				out += RUN / 2;
				continue;
			}
			mixed_until = in + RUN;
		}

		pg_wchar code = in[high] << 8 | in[1 - high];

		size = is_utf16_surrogate_first(code) ? 4 : 2;
		if (code < 0x80)
		{
			*out++ = (char) code;
			continue;
		}
		if (size == 4)
		{
			pg_wchar second = end - in >= 4 ? in[2 + high] << 8 | in[3 - high] : 0;

			if (!is_utf16_surrogate_second(second))
				break;
			code = surrogate_pair_to_codepoint(code, second);
		}
		else if (is_utf16_surrogate_second(code))
			break;
		unicode_to_utf8(code, (unsigned char *) out);
		out += pg_utf_mblen((unsigned char *) out);
	}
	self->from->next = (const char *) in;
	if (out == into)
		finish(self, size);
	return out - into;
}

static void
prepare(Decoder *self)
{
	self->prepared = PG_UTF8;
	memset(self->upper, 0, sizeof(self->upper));
	if (self->encoding != PG_SQL_ASCII)
	{
		self->conversion = FindDefaultConversionProc(self->encoding, PG_UTF8);
		if (!OidIsValid(self->conversion))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
					errmsg("there is no conversion from encoding \"%s\" to \"UTF8\"",
						   encoding_name(self->encoding)));
		for (int i = 0; i < 128 && pg_encoding_max_length(self->encoding) == 1; i++)
		{
			char byte = (char) (0x80 + i);
			char utf8[LONGEST_CHARACTER];

			if (convert(self, &byte, 1, utf8, sizeof(utf8)) == 1 &&
				strlen(utf8) <= sizeof(self->upper[i].bytes))
			{
				self->upper[i].size = strlen(utf8);
				memcpy(self->upper[i].bytes, utf8, self->upper[i].size);
			}
		}
	}
	self->prepared = self->encoding;
}

Stream *
decoder_begin(Decoder *self, Stream *from, int encoding)
{
	self->from = from;
	self->encoding = encoding;
	if (encoding_is_utf16(encoding))
		stream_begin(&self->stream, produce_utf16);
	else
	{
		if (self->prepared != encoding)
			prepare(self);
		stream_begin(&self->stream, pg_encoding_max_length(encoding) == 1 ? produce_single_byte
																		  : produce_multibyte);
	}
	return &self->stream;
}
