/* HTML's named character references. */
#include "postgres.h"

#include "kernels/text/entity.h"
#include "text/entities.h"

const EntityTable html_entities = {
#include "html_entities.inc"
};

int
html_entity_lookup(const char *name, size_t length, uint32 code_points[2])
{
	const Entity *entity =
		entity_find(&html_entities, (const u8 *) name, Min(length, ENTITY_NAME_MAX + 1));

	if (entity == NULL)
		return 0;
	code_points[0] = entity->first;
	code_points[1] = entity->second;
	return entity->second != 0 ? 2 : 1;
}
