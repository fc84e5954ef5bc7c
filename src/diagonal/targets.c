/* The texts of an array as problems for a solver. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "diagonal/targets.h"

/* What a text counts for in a batch beyond its bytes: its task and its result. */
#define TARGET_OVERHEAD 32

void
targets_from_array(Targets *targets, ArrayType *array)
{
	*targets = (Targets){.array = array, .bytes = ARR_SIZE(array) - ARR_DATA_OFFSET(array)};
	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &targets->values, &targets->nulls,
					  &targets->count);
}

/* Moves on to the next batch, and returns the room that it may take. */
static size_t
cut_batch(Targets *targets, size_t limit, const Encoder *encoder)
{
	size_t weight = 0;
	size_t room = 0;

	for (targets->first = targets->next; targets->next < targets->count; targets->next++)
	{
		if (targets->nulls[targets->next])
			continue;

		size_t length = VARSIZE_ANY_EXHDR(DatumGetPointer(targets->values[targets->next]));

		weight += length + TARGET_OVERHEAD;
		if (weight > limit && room > 0)
			break;
		room += (length + 1) * encoder->growth;
	}
	return room;
}

bool
targets_next(Targets *targets, Solver *solver, const Encoder *encoder)
{
	RunStats *stats = &solver->run->stats;
	double began = clock_ms();
	size_t room = cut_batch(targets, run_batch_size(solver->run), encoder);
	size_t size = 0;

	CHECK_FOR_INTERRUPTS();
	if (room == 0)
		return false;
	buffer_reserve(solver->input, room);

	char *input = buffer_host(solver->input);

	for (int i = targets->first; i < targets->next; i++)
	{
		if (targets->nulls[i])
			continue;

		const char *value = DatumGetPointer(targets->values[i]);
		uint32 length = VARSIZE_ANY_EXHDR(value);
		uint32 units = encoder->encode(encoder, VARDATA_ANY(value), length, input + size);

		solver_add(solver, units, size, 0);
		size += (size_t) units * encoder->unit;
		stats->bytes += length;
		stats->rows++;
	}
	buffer_upload(solver->input, 0, size);
	stats->read_ms += clock_ms() - began;
	return true;
}

ArrayType *
targets_finish(Targets *targets, Oid type)
{
	ArrayType *shape = targets->array;
	int16 length;
	bool by_value;
	char alignment;

	get_typlenbyvalalign(type, &length, &by_value, &alignment);
	return construct_md_array(targets->values, targets->nulls, ARR_NDIM(shape), ARR_DIMS(shape),
							  ARR_LBOUND(shape), type, length, by_value, alignment);
}
