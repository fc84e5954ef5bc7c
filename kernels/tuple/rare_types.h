/* What the kernel for the rarer types shares with the backend. */
#ifndef KERNELS_TUPLE_RARE_TYPES_H
#define KERNELS_TUPLE_RARE_TYPES_H

#include "kernels/tuple/tuple_types.h"

/* PostgreSQL's formats, which the backend checks against its headers when it is compiled. */
#define INET_FAMILY_4 2
#define INET_FAMILY_6 3
#define ARRAY_HEADER 24 /* of one dimension, without a null bitmap */
#define JSON_SCALAR 0x10000000u
#define JSON_OBJECT 0x20000000u
#define JSON_ARRAY 0x40000000u
#define JSON_STRING 0x00000000u
#define JSON_NUMBER 0x10000000u
#define JSON_FALSE 0x20000000u
#define JSON_TRUE 0x30000000u
#define JSON_NULL 0x40000000u
#define JSON_CONTAINER 0x50000000u
#define JSON_HAS_OFFSET 0x80000000u
#define JSON_OFFSET_STRIDE 32

typedef struct RareColumn
{
	Field field;      /* for an array, of its elements */
	u32 element_type; /* 0 unless it is an array */
	u32 first_label;  /* for an enum */
	u32 label_count;
} RareColumn;

/* A type's labels are sorted by length, and then by their bytes. */
typedef struct EnumLabel
{
	u32 oid;
	u32 length;
	u8 text[64];
} EnumLabel;

#endif
