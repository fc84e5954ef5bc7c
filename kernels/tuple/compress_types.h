/* What the compression kernels share with tuple_write and the backend. */
#ifndef KERNELS_TUPLE_COMPRESS_TYPES_H
#define KERNELS_TUPLE_COMPRESS_TYPES_H

#include "kernels/lib/types.h"

/* Shorter values are left to PostgreSQL's toaster. */
#define SHORTEST_COMPRESSED 128

/* A value is compressed in pieces of this size, side by side. Matches reach into earlier pieces. */
#define LZ_PIECE_SIZE 65536
#define SHORTEST_MATCH 4

/* The heap's layout, which the backend checks against PostgreSQL's headers when it is compiled. */
#define METHOD_PGLZ 0
#define METHOD_LZ4 1
#define METHOD_SHIFT 30
#define COMPRESSED_HEADER 8
#define POINTER_SIZE 18

/* The most that an entry of a B-tree or GIN index holds, with pages of 8 kB. */
#define INDEX_ENTRY_LIMIT 2704

/* A row's values that may be worth compressing, which are listed in attribute order. */
typedef struct LargeRow
{
	u32 first_value;
	u32 values;
	u32 size; /* of the tuple without compression, leaving out padding and some small values */
	u32 indexed_size; /* about the most that all its values, uncompressed, would take in an index */
} LargeRow;

typedef struct LongValue
{
	u32 offset; /* as in its Cell */
	u32 length;
	u32 first_piece;
	u32 stored_size; /* with its header; 0 if it is not to be stored compressed */
	u32 least_size;  /* that PostgreSQL's own compression is thought able to reach */
	u32 to;          /* where its compressed bytes go among the tuples; NONE until that is known */
	u16 attribute;
	u8 in_scratch;
	u8 method;
	u8 is_main;    /* its storage is MAIN */
	u8 is_weighed; /* compress_choose has been through it */
	u16 unused;
} LongValue;

/* Bytes that repeat earlier ones. */
typedef struct Match
{
	u16 start; /* within the piece */
	u16 length;
	u16 distance;
} Match;

typedef struct LzPiece
{
	u32 value;
	u32 begin; /* within the value */
	u32 first_match;
	u32 matches;
	u32 unsure_bytes; /* about what a more thorough search might have saved */
	u32 size;         /* when written; for LZ4, without the literals before the first match */
	u32 literal_from; /* for LZ4, where the last match of earlier pieces ends */
	u32 at;           /* within the value's compressed bytes */
} LzPiece;

/* The words of the buffer in which compress_plan counts. */
#define PLANNED_VALUES 0
#define PLANNED_PIECES 1
#define PLANNED_MATCHES 2
#define PLANNED_WORDS 3

#endif
