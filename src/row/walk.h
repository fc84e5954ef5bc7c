/* Steps through the attributes of a tuple that a device formed, within its bounds. */
#ifndef GPUXML_ROW_WALK_H
#define GPUXML_ROW_WALK_H

#include "access/htup_details.h"

#include "base/compat.h"

typedef struct AttributeStep
{
	int32 length;   /* attlen */
	uint32 padding; /* one less than the alignment */
} AttributeStep;

static inline AttributeStep
attribute_step(Form_pg_attribute attribute)
{
	return (AttributeStep){attribute->attlen, att_align_nominal(1, attribute->attalign) - 1};
}

/* Where the varlena after `at` ends. That lies beyond `length` if it is faulty. */
static inline size_t
skip_varlena(const char *tuple, size_t at, size_t length, size_t padding)
{
	if (unlikely(at >= length))
		return length + 1;
	if (likely(VARATT_IS_1B(tuple + at)))
		return VARATT_IS_1B_E(tuple + at) ? length + 1 : at + VARSIZE_1B(tuple + at);
	if (tuple[at] != 0 && (at & padding) != 0)
		return length + 1;
	at = (at + padding) & ~padding;
	if (at + VARHDRSZ > length || VARATT_IS_1B(tuple + at) ||
		VARSIZE_4B(tuple + at) < (VARATT_IS_4B_C(tuple + at) ? VARHDRSZ_COMPRESSED : VARHDRSZ))
		return length + 1;
	return at + VARSIZE_4B(tuple + at);
}

#endif
