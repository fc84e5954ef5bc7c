/* What the HTML kernels share with the backend. */
#ifndef KERNELS_TEXT_HTML_TYPES_H
#define KERNELS_TEXT_HTML_TYPES_H

#include "kernels/text/entity_types.h"
#include "kernels/text/packed_types.h"

/* What a start or end tag does to the text around it. */
typedef enum TagKind
{
	TAG_INLINE,
	TAG_CELL,
	TAG_BLOCK,
	TAG_BR,
	TAG_PRE,
	TAG_TEMPLATE
} TagKind;

/* How what follows a start tag is read. The order matters. */
typedef enum Content
{
	CONTENT_DATA,
	CONTENT_TITLE, /* from here on only the element's own end tag is a tag */
	CONTENT_TEXTAREA,
	CONTENT_XMP, /* from here on there are no character references */
	CONTENT_IFRAME,
	CONTENT_NOEMBED,
	CONTENT_NOFRAMES,
	CONTENT_PLAINTEXT,
	CONTENT_STYLE, /* from here on the content is dropped */
	CONTENT_SCRIPT
} Content;

/* A tag name of up to ten letters and digits is a key of six bits a character, in either case. */
#define TAG_NAME_MAX 10
#define TAG_KEY_APPEND(key, c) ((key) << 6 | ((c) & ((c) > '9' ? 31 : 63)))
#define TAG_SLOTS 256
#define TAG_SLOT(key) ((u32) (0x9E3779B97F4A7C15UL * (key) >> 56))

typedef struct Tag
{
	u64 key; /* 0 in an empty slot, which describes any other element */
	u32 kind;
	u32 content;
} Tag;

typedef struct HtmlTables
{
	Tag tags[TAG_SLOTS]; /* with linear probing */

	/*
	 * The database's encoding: 0 for UTF-8. Otherwise this many ascending code points follow the
	 * struct, the first being 0, and then the bytes of each, lowest first.
	 */
	u32 charset_size;
	u32 padding;
} HtmlTables;

/* One run over a piece of a text, from a known or guessed start. All zero is a text's start. */
typedef struct HtmlEntry
{
	u32 state;     /* of the lexer */
	u32 templates; /* open template elements */
	u32 pres;      /* open pre elements */
} HtmlEntry;

typedef struct HtmlJob
{
	u32 text;
	u32 index; /* among the text's pieces */
	u32 slot;  /* where the result goes */
	HtmlEntry entry;
} HtmlJob;

/* What a piece does to a count of open elements: it first closes some, and then opens some. */
typedef struct Nesting
{
	u32 closed;
	u32 opened;
} Nesting;

#define NESTING_AFTER(before, nesting)                                                             \
	(((before) > (nesting).closed ? (before) - (nesting).closed : 0) + (nesting).opened)

/* White space that is owed to the next character. */
typedef struct Gap
{
	u8 pending;       /* GAP_NONE, GAP_SPACE or GAP_BREAK */
	u8 after_newline; /* the last character written was a newline */
} Gap;

#define GAP_NONE 0
#define GAP_SPACE 1
#define GAP_BREAK 2

/*
 * Where a piece's output is drafted, from where it begins and its number. Output grows at most from
 * five bytes to eight (a name of two characters), and the rest leaves room for a whole vector.
 */
#define DRAFT_OFFSET(at, piece) ((at) + (at) / 2 + (at) / 8 + 48 * (piece))

typedef struct HtmlPiece
{
	u32 text;
	u32 index;
	TextSpan source;
	HtmlEntry entry;

	u32 exit_state;
	Nesting templates;
	Nesting pres;

	/* Its output, less the white space owed to the first character. */
	u32 length;
	TextSpan solid; /* from the first to the last character that is not white space */
	u8 lead;        /* what is pending at the first character */
	u8 starts_with_newline;
	Gap exit_gap;

	/* Its place in the text's output before that is trimmed. */
	u8 separator; /* the byte before it, or 0 */
	u8 skip;      /* its first byte, a newline, is there already */
	u16 padding;
	u32 offset;
	TextSpan kept; /* first piece only: what trimming leaves */
} HtmlPiece;

#endif
