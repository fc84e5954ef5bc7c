/* Library start-up. OpenCL starts later, in the backend that first needs it. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

#include "api/copy_hook.h"
#include "api/plan/plan.h"
#include "base/compat.h"
#include "base/settings.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	settings_define();
	copy_hook_install();
	plan_install();
	MarkGUCPrefixReserved("gpuxml");
}
