/* What the tuple kernels share with the backend. */
#ifndef KERNELS_TUPLE_TUPLE_TYPES_H
#define KERNELS_TUPLE_TUPLE_TYPES_H

#include "kernels/tuple/cell_types.h"
#include "kernels/tuple/style_types.h"

/* The heap's layout, which the backend checks against PostgreSQL's headers when it is compiled. */
#define TUPLE_BITMAP_AT 23
#define TUPLE_PLAIN_HEADER 24
#define TUPLE_HAS_NULL 1
#define TUPLE_HAS_VARWIDTH 2
#define SHORT_VARLENA_MAX 127

/* Strings that need a pass over their characters go to the host from this length on. */
#define LONGEST_SCANNED 65536

/* Values of types other than strings go to the host past this length. */
#define LONGEST_SPELLING 96

typedef enum FieldKind
{
	FIELD_HOST,   /* only the type's input function reads it */
	FIELD_UNUSED, /* it is left NULL */
	FIELD_TEXT,   /* varchar too */
	FIELD_PADDED,
	FIELD_INTEGER,
	FIELD_FLOAT,
	FIELD_NUMERIC,
	FIELD_BOOL,
	FIELD_DATE,
	FIELD_TIMESTAMP,
	FIELD_TIMESTAMPTZ,
	FIELD_UUID,

	/* Only rare.cl converts these. */
	FIELD_TIME,
	FIELD_INTERVAL,
	FIELD_ENUM,
	FIELD_INET,
	FIELD_BYTEA,
	FIELD_JSONB,
	FIELD_ARRAY
} FieldKind;

typedef enum Storage
{
	STORAGE_PLAIN, /* not even a short varlena header is allowed */
	STORAGE_EXTERNAL,
	STORAGE_EXTENDED,
	STORAGE_MAIN
} Storage;

#define NO_COLUMN 0xFFFF

/* One attribute of the tuples. */
typedef struct Field
{
	u32 precision; /* characters, digits, or the microseconds to round to; 0 for no typmod */
	u16 column;    /* of the cells, or NO_COLUMN if the attribute is always NULL */
	u16 scale;
	u8 kind;
	u8 width; /* 0 for a varlena */
	u8 storage;
	u8 method;      /* of compression */
	u8 has_default; /* as in Column */
	u8 checks_null; /* the host has to see NULLs too */
	u8 alignment;
	u8 is_styled;      /* it holds numbers or dates whose style a document can settle */
	u32 constant_at;   /* where its constant lies, as a tuple stores it */
	u16 constant_size; /* 0 if it has none */
	u8 constant_alignment;
	u8 style; /* as given by an option, or STYLE_OPEN */
	u32 rare; /* its place among the RareValues of a row, or NONE */
} Field;

/* The most that a column's value takes in a tuple: `fixed`, and its text up to `longest`. */
typedef struct Room
{
	u32 fixed;
	u32 longest;
} Room;

typedef struct RowFormat
{
	NumberSyntax numbers;
	u32 attributes;
	u32 columns;
	u32 header_size; /* with a null bitmap */
	u32 zone_spans;
	u32 keep_blanks;
	u32 ascii_only; /* the database's encoding is not UTF-8 */
	u32 has_defaults;
	u32 long_value; /* values of this size are copied in pieces */
	u32 piece_size;
	u32 row_limit;       /* larger rows are left to the host */
	u32 toast_threshold; /* larger tuples are compressed; NONE for none */
	u32 toast_target;    /* until they are this small */
	u32 constants_room;
	u32 rare_columns; /* those of dates come last, and count only once another spelling was met */
	u32 style_runs;   /* stretches of the window with styles of their own; 0 if Field.style holds */
	u32 usual_order;  /* DateStyle's */
	u32 reads_names;  /* words in dates have their usual meanings */
	u32 has_sql_intervals;
} RowFormat;

/* The session time zone's offset from a local time on, in seconds from 2000-01-01. */
typedef struct ZoneSpan
{
	i64 from;
	i64 offset; /* east of UTC, or ZONE_UNKNOWN */
} ZoneSpan;

#define ZONE_UNKNOWN 0x7FFFFFFF

/* What rare.cl has found out about a cell. */
typedef struct RareValue
{
	u64 word; /* the value, if it fits; else its place among the tuples is in the high half */
	u32 size; /* without a varlena's header; or a code below */
	u32 clues;
} RareValue;

#define RARE_BLANK 0xFFFFFFFEu
#define RARE_LEFT 0xFFFFFFFFu
#define RARE_PLACE(value) ((u32) ((value).word >> 32))
#define RARE_UNPLACED ((u64) NONE << 32)

/* Where a row's tuple was written. Values that were left to the host are NULL in it. */
typedef struct FormedRow
{
	u32 offset;
	u32 length;
	u32 begin; /* RowSpan.begin */
	u32 flags; /* and the clues of its values whose style is open */
} FormedRow;

#define ROW_NEEDS_HOST 1
#define ROW_HAS_MISSING 2
#define ROW_UNFORMED 4      /* there is no tuple at all */
#define ROW_UNSETTLED 8     /* a value whose style is open was left to the host */
#define ROW_OTHER_DATE 0x10 /* rare.cl might have converted one of its dates */

/* A stretch of a long value that is still to be copied. */
typedef struct CopyPiece
{
	Cell from;
	u32 to;
} CopyPiece;

/* The words of the buffer in which kernels count. */
#define TALLY_HAS_LONG 0
#define TALLY_HAS_LARGE 1
#define TALLY_PIECES 2
#define TALLY_WORDS 3

#endif
