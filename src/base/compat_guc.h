/* How the tables of settings differ between the supported PostgreSQL majors. */
#ifndef GPUXML_BASE_COMPAT_GUC_H
#define GPUXML_BASE_COMPAT_GUC_H

#include "utils/guc_tables.h"

/*
 * Without this flag a setting loses its placeholder's value when a parallel worker is the first to
 * load the library. Minor releases from before November 2024 lack it.
 */
#ifndef GUC_ALLOW_IN_PARALLEL
#define GUC_ALLOW_IN_PARALLEL 0
#endif

/* A setting or its placeholder, or NULL. */
static inline const struct config_generic *
setting_find(const char *name)
{
#if PG_VERSION_NUM >= 160000
	return find_option(name, false, true, ERROR);
#else
	struct config_generic **settings = get_guc_variables();

	for (int i = 0; i < GetNumConfigOptions(); i++)
		if (pg_strcasecmp(settings[i]->name, name) == 0)
			return settings[i];
	return NULL;
#endif
}

/* What ParseLongOption() returns is in the current memory context from 16 on. */
#if PG_VERSION_NUM >= 160000
#define FREE_LONG_OPTION(name, value) ((void) 0)
#else
#define FREE_LONG_OPTION(name, value) (free(name), free(value))
#endif

#endif
