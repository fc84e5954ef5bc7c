/* HTML's named character references, for the host and for kernels. */
#ifndef GPUXML_TEXT_ENTITIES_H
#define GPUXML_TEXT_ENTITIES_H

#include "device/device.h"
#include "kernels/text/entity_types.h"

extern const EntityTable html_entities;

/*
 * Looks up a name, given without & and ;. Returns how many code points it stands for, one or two,
 * and stores them; or 0 if HTML has no such name.
 */
extern int html_entity_lookup(const char *name, size_t length, uint32 code_points[2]);

/* Fills a buffer with the table that entity_find() in kernels/text/entity.h takes. */
static inline void
html_entities_upload(DeviceBuffer *buffer)
{
	buffer_set(buffer, &html_entities, sizeof(html_entities));
}

#endif
