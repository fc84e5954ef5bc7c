/* Where a run's time went. */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "base/settings.h"
#include "device/internal.h"

typedef struct KernelTime
{
	const Kernel *kernel;
	int launches;
	double ms;
} KernelTime;

static void
add_to_profile(RunState *state, const Kernel *kernel, double ms)
{
	KernelTime *time = NULL;
	ListCell *cell;

	foreach (cell, state->profile)
		if (((KernelTime *) lfirst(cell))->kernel == kernel)
			time = lfirst(cell);
	if (time == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(state->run.context);

		time = palloc0(sizeof(KernelTime));
		time->kernel = kernel;
		state->profile = lappend(state->profile, time);
		MemoryContextSwitchTo(caller);
	}
	time->launches++;
	time->ms += ms;
}

/* `kernel` is NULL for a transfer or a fill. */
void
profile_add(RunState *state, const Kernel *kernel, double ms)
{
	if (kernel != NULL)
		state->run.stats.kernel_ms += ms;
	else
		state->call.transfer_ms += ms;
	if (gpuxml_profile)
		add_to_profile(state, kernel, ms);
}

void
profile_report(RunState *state)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach (cell, state->profile)
	{
		const KernelTime *time = lfirst(cell);

		appendStringInfo(&text, "\n%10.3f ms %7d  %s", time->ms, time->launches,
						 time->kernel != NULL ? time->kernel->name + strlen("run_") : "transfers");
	}
	list_free_deep(state->profile);
	state->profile = NIL;
	ereport(NOTICE, errmsg("time and launches on %s:%s", state->run.device->name, text.data));
}
