/*
 * Ends the commands of a run that no longer wants their results. Nothing here raises an error.
 *
 * OpenCL cannot stop a kernel, and a work-item may take many seconds over one huge value. NVIDIA's
 * driver may meanwhile block any call that queues a command. So a run that is ending, perhaps by a
 * cancel, leaves those calls to an errand, and waits for it only briefly.
 */
#include "postgres.h"

#include "device/internal.h"

typedef struct Drain
{
	Errand errand;
	dlist_node link;
	const Device *device;
	cl_mem stop_flag; /* in a GPU's memory and still to be raised, or NULL */
	int count;
	cl_event events[MAX_PENDING];
} Drain;

static dlist_head drains = DLIST_STATIC_INIT(drains);

static void
take_commands(Drain *drain, RunState *state)
{
	const MemoryBlock *flag = state->stop_flag != NULL ? state->stop_flag->block : NULL;

	*drain = (Drain){.device = state->run.device, .count = state->pending_count};
	for (int i = 0; i < drain->count; i++)
		drain->events[i] = state->pending[i].event;
	state->pending_count = 0;
	state->epoch++;
	state->must_clear_stop_flag = flag != NULL;
	if (flag != NULL && flag->host != NULL)
		*(volatile uint32 *) flag->host = 1;
	else if (flag != NULL)
		drain->stop_flag = flag->memory;
}

static void
end_commands(Errand *errand)
{
	const Drain *drain = (Drain *) errand;
	const uint32 raised = 1;

	if (drain->stop_flag != NULL)
		clEnqueueWriteBuffer(drain->device->side_queue, drain->stop_flag, CL_TRUE, 0,
							 sizeof(raised), &raised, 0, NULL, NULL);
	if (clFinish(drain->device->queue) != CL_SUCCESS)
		for (int i = 0; i < drain->count; i++)
			clWaitForEvents(1, &drain->events[i]);
	for (int i = 0; i < drain->count; i++)
		clReleaseEvent(drain->events[i]);
}

void
drain_now(RunState *state)
{
	Drain drain;

	if (state->pending_count == 0)
		return;
	take_commands(&drain, state);
	end_commands(&drain.errand);
}

/* Afterwards the run's memory may be used again only once the device is not draining. */
void
drain_in_background(RunState *state)
{
	Drain *drain = state->pending_count > 0 ? malloc(sizeof(Drain)) : NULL;

	if (drain == NULL)
	{
		drain_now(state);
		return;
	}

	bool has_waited = device_is_draining(state->run.device);

	take_commands(drain, state);
	dlist_push_tail(&drains, &drain->link);
	errand_start(&drain->errand, end_commands);
	if (!drain->errand.has_thread)
		end_commands(&drain->errand);
	if (!has_waited)
		errand_wait_briefly(&drain->errand);
}

bool
device_is_draining(const Device *device)
{
	dlist_mutable_iter iterator;
	bool is_draining = false;

	dlist_foreach_modify (iterator, &drains)
	{
		Drain *drain = dlist_container(Drain, link, iterator.cur);

		if (errand_has_ended(&drain->errand))
		{
			dlist_delete(&drain->link);
			free(drain);
		}
		else
			is_draining |= drain->device == device;
	}
	return is_draining;
}
