/* Settings by which an administrator limits what other roles may use. */
#ifndef GPUXML_BASE_GUARDED_H
#define GPUXML_BASE_GUARDED_H

#include "datatype/timestamp.h"
#include "utils/guc.h"

/* A setting that anyone may lower, and that only a superuser may raise above the server's value. */
typedef struct Limit
{
	const char *name;
	const char *description;
	const char *details;
	int *variable;
	int initial;
	int least;
	int most;
	int unit;
	int (*meaning_of_zero)(void); /* may be NULL */
	GucIntCheckHook check;        /* calls limit_allows() */

	int granted; /* by ALTER ROLE or ALTER DATABASE */
	int servers;
	TimestampTz servers_as_of; /* PgReloadTime when that was read */
	bool is_being_defined;
	int set_by_superuser; /* before the library was loaded */
} Limit;

extern void limit_define(Limit *limit);
extern bool limit_allows(Limit *limit, int value, GucSource source);

/* Defines a list of what is allowed, which only a superuser may set. */
extern void allow_list_define(const char *name, const char *description, const char *details,
							  char **variable, const char *initial, GucStringCheckHook check,
							  GucStringAssignHook assign);

#endif
