/* Looks up HTML's named character references. The table comes from html_entities_upload(). */
#ifndef KERNELS_TEXT_ENTITY_H
#define KERNELS_TEXT_ENTITY_H

#include "kernels/lib/prelude.h"
#include "kernels/text/entity_types.h"

/* The entity of exactly this name, given without & and ;, or NULL. */
FUNCTION GLOBAL const Entity *
entity_find(GLOBAL const EntityTable *table, GLOBAL const u8 *name, u32 length)
{
	u32 hash = 0;

	if (length > ENTITY_NAME_MAX)
		return NULL;
	for (u32 i = 0; i < length; i++)
		hash = hash * 33 + name[i];
	for (u32 slot = hash * ENTITY_HASH_FACTOR >> (32 - ENTITY_SLOT_BITS); table->slots[slot] != 0;
		 slot = (slot + 1) % ENTITY_SLOTS)
	{
		GLOBAL const Entity *entity = &table->entities[table->slots[slot]];
		u32 same = 0;

		while (same < length && entity->name[same] == name[same])
			same++;
		if (same == length && entity->length == length)
			return entity;
	}
	return NULL;
}

#endif
