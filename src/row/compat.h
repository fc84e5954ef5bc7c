/* What differs between PostgreSQL 14 to 18 in the conversion of values. */
#ifndef GPUXML_ROW_COMPAT_H
#define GPUXML_ROW_COMPAT_H

#include "utils/guc_tables.h"

#include "base/compat.h"

/* Whether PostgreSQL's own input functions report bad values without raising an error. */
#define HAS_SOFT_ERRORS (PG_VERSION_NUM >= 160000)

/* The record of one of PostgreSQL's own settings, which lasts as long as the backend. */
static inline const struct config_generic *
find_builtin_setting(const char *name)
{
#if PG_VERSION_NUM >= 160000
	return find_option(name, false, false, ERROR);
#else
	struct config_generic **setting = get_guc_variables();

	while (strcmp((*setting)->name, name) != 0)
		setting++;
	return *setting;
#endif
}

#endif
