/* What the HTML kernels know about elements and about the database's encoding. */
#include "postgres.h"

#include "catalog/pg_conversion.h"
#include "catalog/pg_namespace.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "kernels/text/html_types.h"
#include "text/html_tables.h"

/* No single-byte server encoding has a character past the first, and no other past the second. */
#define SINGLE_BYTE_CODE_END 0x3000
#define MULTIBYTE_CODE_END 0x30000

static const struct
{
	TagKind kind;
	Content content;
	const char *names;
} elements[] = {
	{TAG_BLOCK, CONTENT_DATA,
	 "address article aside blockquote body caption center dd details dialog dir div dl dt "
	 "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li "
	 "listing main menu nav ol optgroup option p search section summary table tbody tfoot thead "
	 "tr ul"},
	{TAG_CELL, CONTENT_DATA, "td th"},
	{TAG_BR, CONTENT_DATA, "br"},
	{TAG_PRE, CONTENT_DATA, "pre"},
	{TAG_TEMPLATE, CONTENT_DATA, "template"},
	{TAG_BLOCK, CONTENT_TITLE, "title"},
	{TAG_BLOCK, CONTENT_TEXTAREA, "textarea"},
	{TAG_BLOCK, CONTENT_XMP, "xmp"},
	{TAG_BLOCK, CONTENT_IFRAME, "iframe"},
	{TAG_BLOCK, CONTENT_NOEMBED, "noembed"},
	{TAG_BLOCK, CONTENT_NOFRAMES, "noframes"},
	{TAG_BLOCK, CONTENT_PLAINTEXT, "plaintext"},
	{TAG_INLINE, CONTENT_STYLE, "style"},
	{TAG_INLINE, CONTENT_SCRIPT, "script"},
};

static void
add_elements(HtmlTables *tables)
{
	for (size_t i = 0; i < lengthof(elements); i++)
	{
		for (const char *c = elements[i].names; *c != '\0'; c += *c == ' ')
		{
			u64 key = 0;

			for (; *c > ' '; c++)
				key = TAG_KEY_APPEND(key, *c);

			u32 slot = TAG_SLOT(key);

			while (tables->tags[slot].key != 0)
				slot = (slot + 1) % TAG_SLOTS;
			tables->tags[slot] = (Tag){key, elements[i].kind, elements[i].content};
		}
	}
}

/* A character's bytes in the database's encoding, lowest first, or 0. */
static u32
convert(Oid conversion, pg_wchar code)
{
	unsigned char utf8[MAX_MULTIBYTE_CHAR_LEN] = {0};
	unsigned char converted[MAX_MULTIBYTE_CHAR_LEN * MAX_CONVERSION_GROWTH + 1] = {0};
	int length = pg_utf_mblen(unicode_to_utf8(code, utf8));
	u32 bytes;

	if (pg_do_encoding_conversion_buf(conversion, PG_UTF8, GetDatabaseEncoding(), utf8, length,
									  converted, sizeof(converted), true) < length)
		return 0;
	memcpy(&bytes, converted, sizeof(bytes));
	return bytes;
}

/* Only the built-in conversion is used, since results may not depend on search_path. */
static void
add_charset(HtmlTables *tables, u32 code_end)
{
	Oid conversion = FindDefaultConversion(PG_CATALOG_NAMESPACE, PG_UTF8, GetDatabaseEncoding());
	u32 *codes = (u32 *) (tables + 1);
	u32 *bytes = codes + code_end;
	u32 n = 1;

	for (u32 code = 0x80; code < code_end && OidIsValid(conversion); code++)
	{
		CHECK_FOR_INTERRUPTS();
		codes[n] = code;
		bytes[n] = convert(conversion, code);
		n += bytes[n] != 0;
	}
	memmove(codes + n, bytes, n * sizeof(u32));
	tables->charset_size = n;
}

void
html_tables_upload(DeviceBuffer *buffer, bool is_utf8)
{
	static HtmlTables *kept[2];
	static size_t sizes[2];

	if (kept[is_utf8] == NULL)
	{
		int encoding = is_utf8 ? PG_UTF8 : GetDatabaseEncoding();
		u32 code_end = encoding == PG_UTF8 || encoding == PG_SQL_ASCII ? 0
					   : pg_encoding_max_length(encoding) == 1         ? SINGLE_BYTE_CODE_END
																	   : MULTIBYTE_CODE_END;
		HtmlTables *tables = palloc0(sizeof(HtmlTables) + 2 * sizeof(u32) * code_end);

		add_elements(tables);
		if (code_end > 0)
			add_charset(tables, code_end);

		size_t size = sizeof(HtmlTables) + 2 * sizeof(u32) * tables->charset_size;

		sizes[is_utf8] = size;
		kept[is_utf8] = memcpy(MemoryContextAlloc(TopMemoryContext, size), tables, size);
		pfree(tables);
	}
	buffer_set(buffer, kept[is_utf8], sizes[is_utf8]);
}
