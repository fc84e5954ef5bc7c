/* Replacing keywords on a device. */
#ifndef GPUXML_TEXT_REPLACER_H
#define GPUXML_TEXT_REPLACER_H

#include "text/matcher.h"

typedef struct Replacer Replacer;

/* For a matcher that has chosen its device. The result is freed with the matcher's run. */
extern Replacer *replacer_begin(Matcher *matcher);

/*
 * Takes a value for each keyword, none NULL, unless it has them already. `is_fixed` says that they
 * are those of the last call, if there was one.
 */
extern void replacer_set_values(Replacer *replacer, ArrayType *values, bool is_fixed);

/*
 * Queues rewriting the matcher's batch; its set may not be empty. The result is for
 * text_result_add(), and good until the next call.
 */
extern Packed *replacer_apply(Replacer *replacer);

#endif
