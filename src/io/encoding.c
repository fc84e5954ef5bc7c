/*
 * Finds an encoding by its name.
 *
 * A name that PostgreSQL knows means what it means to COPY: to iconv, "Shift_JIS" lacks Microsoft's
 * characters and has a yen sign for the backslash. Other names go to iconv as they are.
 */
#include "postgres.h"

#include <iconv.h>

#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "io/encoding.h"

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
	{"iso10646ucs4", ENCODING_UTF32},
	{"iso646us", PG_SQL_ASCII},
	{"iso885911", PG_WIN874},
	{"iso885911987", PG_LATIN1},
	{"iso88598i", PG_ISO_8859_8},
	{"ksc56011987", PG_UHC},
	{"l1", PG_LATIN1},
	{"l2", PG_LATIN2},
	{"tis620", PG_WIN874},
	{"ucs2", ENCODING_UTF16},
	{"ucs4", ENCODING_UTF32},
	{"usascii", PG_SQL_ASCII},
	{"utf16", ENCODING_UTF16},
	{"utf16be", ENCODING_UTF16BE},
	{"utf16le", ENCODING_UTF16LE},
	{"utf32", ENCODING_UTF32},
	{"utf32be", ENCODING_UTF32BE},
	{"utf32le", ENCODING_UTF32LE},
	{"utf8", PG_UTF8},
	{"windows31j", PG_SJIS},
};

/*
 * iconv's names for the encodings that it reads as PostgreSQL does. It maps some characters of
 * BIG5, UHC, JOHAB, GB18030 and the two of JIS 2004 differently, and composes accents in WIN1255
 * and WIN1258. GNU libiconv differs on SJIS too.
 */
static const char *const iconv_names[ENCODING_FIRST_OTHER] = {
	[PG_SQL_ASCII] = "US-ASCII",
	[PG_EUC_JP] = "EUC-JP-MS",
	[PG_EUC_CN] = "GB2312",
	[PG_EUC_KR] = "EUC-KR",
	[PG_EUC_TW] = "EUC-TW",
	[PG_LATIN1] = "ISO-8859-1",
	[PG_LATIN2] = "ISO-8859-2",
	[PG_LATIN3] = "ISO-8859-3",
	[PG_LATIN4] = "ISO-8859-4",
	[PG_LATIN5] = "ISO-8859-9",
	[PG_LATIN6] = "ISO-8859-10",
	[PG_LATIN7] = "ISO-8859-13",
	[PG_LATIN8] = "ISO-8859-14",
	[PG_LATIN9] = "ISO-8859-15",
	[PG_LATIN10] = "ISO-8859-16",
	[PG_ISO_8859_5] = "ISO-8859-5",
	[PG_ISO_8859_6] = "ISO-8859-6",
	[PG_ISO_8859_7] = "ISO-8859-7",
	[PG_ISO_8859_8] = "ISO-8859-8",
	[PG_WIN866] = "CP866",
	[PG_WIN874] = "CP874",
	[PG_WIN1250] = "CP1250",
	[PG_WIN1251] = "CP1251",
	[PG_WIN1252] = "CP1252",
	[PG_WIN1253] = "CP1253",
	[PG_WIN1254] = "CP1254",
	[PG_WIN1256] = "CP1256",
	[PG_WIN1257] = "CP1257",
	[PG_KOI8R] = "KOI8-R",
	[PG_KOI8U] = "KOI8-U",
	[PG_GBK] = "GBK",
	[ENCODING_UTF16LE] = "UTF-16LE",
	[ENCODING_UTF16BE] = "UTF-16BE",
	[ENCODING_UTF32LE] = "UTF-32LE",
	[ENCODING_UTF32BE] = "UTF-32BE",
};

static Encoding known[ENCODING_FIRST_OTHER]; /* each is filled in on first use */
static List *others;

/* Whether iconv turns a byte, all by itself, into that same byte. */
static bool
probe_byte(iconv_t converter, char byte, bool *stands_alone)
{
	char text[16];
	char *in = &byte;
	char *out = text;
	size_t left = 1;
	size_t room = sizeof(text);

	iconv(converter, NULL, NULL, NULL, NULL);
	if (iconv(converter, &in, &left, &out, &room) == (size_t) -1 ? errno != EILSEQ : out == text)
		*stands_alone = false;
	return out == text + 1 && text[0] == byte;
}

/* iconv does not tell what kind an encoding is, so it has state unless every byte stands alone. */
static void
probe(Encoding *encoding, iconv_t converter)
{
	bool keeps_ascii = true;

	encoding->is_single_byte = true;
	for (int byte = 0; byte <= PG_UINT8_MAX; byte++)
	{
		bool is_kept = probe_byte(converter, (char) byte, &encoding->is_single_byte);

		if (byte == '<')
			encoding->ascii_size = is_kept;
		keeps_ascii &= is_kept || IS_HIGHBIT_SET(byte);
	}
	encoding->is_stateless = encoding->is_single_byte;
	encoding->keeps_ascii = keeps_ascii && encoding->is_stateless;
}

/*
 * iconv takes an empty name for the locale's encoding and "//IGNORE" for leave to drop bytes, and
 * it overlooks odd characters, with which one encoding could fill the list under endless names.
 */
static int
find_other(const char *name)
{
	if (name[0] == '\0' || name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:")] != '\0')
		return ENCODING_UNKNOWN;
	for (int i = 0; i < list_length(others); i++)
		if (strcmp(((Encoding *) list_nth(others, i))->name, name) == 0)
			return ENCODING_FIRST_OTHER + i;

	iconv_t converter = iconv_open("UTF-8", name);
	Encoding found = {0};

	if (converter == (iconv_t) -1)
		return ENCODING_UNKNOWN;
	probe(&found, converter);
	iconv_close(converter);

	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	found.name = found.iconv_name = pstrdup(name);
	others = lappend(others, memcpy(palloc(sizeof(found)), &found, sizeof(found)));
	MemoryContextSwitchTo(caller);
	return ENCODING_FIRST_OTHER + list_length(others) - 1;
}

int
encoding_by_name(const char *name, size_t length)
{
	char capitals[NAMEDATALEN] = "";
	char key[NAMEDATALEN] = "";
	size_t size = 0;

	if (length >= sizeof(key))
		return ENCODING_UNKNOWN;
	for (size_t i = 0; i < length; i++)
	{
		char c = (char) pg_ascii_tolower(name[i]);

		capitals[i] = (char) pg_ascii_toupper(c);
		if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'))
			key[size++] = c;
	}
	for (size_t i = 0; i < lengthof(aliases); i++)
		if (strcmp(key, aliases[i].name) == 0)
			return aliases[i].encoding;

	int encoding = pg_char_to_encoding(key);

	if (encoding >= 0 && encoding != PG_MULE_INTERNAL)
		return encoding;
	if (strcmp(key, "macroman") == 0 || strcmp(key, "xmacroman") == 0)
		return find_other("MACINTOSH");
	return find_other(capitals);
}

/*
 * Some systems ship most of iconv's modules in a package of their own. The descriptor stays open so
 * that the module stays loaded.
 */
static bool
iconv_has(const char *name)
{
	static iconv_t kept[ENCODING_FIRST_OTHER];
	static int count;

	return name != NULL && (kept[count++] = iconv_open("UTF-8", name)) != (iconv_t) -1;
}

static Encoding
describe(int encoding)
{
	const char *iconv_name = iconv_names[encoding];

	if (encoding_is_wide(encoding))
		return (Encoding){.name = encoding < ENCODING_UTF32 ? "UTF-16" : "UTF-32",
						  .iconv_name = iconv_name,
						  .ascii_size = encoding < ENCODING_UTF32 ? 2 : 4,
						  .is_stateless = true};
	return (Encoding){.name = encoding == PG_SQL_ASCII ? "US-ASCII" : pg_encoding_to_char(encoding),
					  .iconv_name = iconv_has(iconv_name) ? iconv_name : NULL,
					  .ascii_size = 1,
					  .is_single_byte = pg_encoding_max_length(encoding) == 1,
					  .is_stateless = true,
					  .keeps_ascii = true};
}

const Encoding *
encoding_get(int encoding)
{
	if (encoding >= ENCODING_FIRST_OTHER)
		return list_nth(others, encoding - ENCODING_FIRST_OTHER);
	if (known[encoding].name == NULL)
		known[encoding] = describe(encoding);
	return &known[encoding];
}
