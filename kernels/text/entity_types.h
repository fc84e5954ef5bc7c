/* The table of HTML's named character references, as tools/generate_entities.py lays it out. */
#ifndef KERNELS_TEXT_ENTITY_TYPES_H
#define KERNELS_TEXT_ENTITY_TYPES_H

#include "kernels/lib/types.h"

#define ENTITY_SLOT_BITS 13
#define ENTITY_SLOTS (1 << ENTITY_SLOT_BITS)
#define ENTITY_HASH_FACTOR 0x9E3779B1u
#define ENTITY_CAPACITY 2200
#define ENTITY_NAME_MAX 31
#define ENTITY_BARE_NAME_MAX 6 /* of the names that need no semicolon */

typedef struct Entity
{
	u8 name[ENTITY_NAME_MAX + 1]; /* without & and ;, padded with zeros */
	u32 first;                    /* code point */
	u16 second;                   /* code point, or 0 */
	u8 length;
	u8 bare; /* HTML also takes it without the semicolon */
} Entity;

/* A hash table with linear probing. Entity 0 is unused, so that 0 marks an empty slot. */
typedef struct EntityTable
{
	u16 slots[ENTITY_SLOTS];
	Entity entities[ENTITY_CAPACITY];
} EntityTable;

#endif
