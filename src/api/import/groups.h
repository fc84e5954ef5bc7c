/* Batches whose headers mostly agree form a group, and share a table. */
#ifndef GPUXML_API_IMPORT_GROUPS_H
#define GPUXML_API_IMPORT_GROUPS_H

#include "api/import/batches.h"

/* A list of groups, each a list of batches. */
extern List *group_batches(const List *batches);

/* A column for each heading, with the values of all the batches. They have no names yet. */
extern List *gather_columns(const List *group);

#endif
