/* The texts of an array as problems for a solver. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/compat.h"
#include "diagonal/targets.h"

/* What a text counts for in a batch beyond its bytes: its task and its result. */
#define TARGET_OVERHEAD 32

static bool
is_null(const Texts *texts, int place)
{
	const bits8 *present = texts->array != NULL ? ARR_NULLBITMAP(texts->array) : NULL;

	return present != NULL && !(present[place / 8] & (1 << place % 8));
}

/* Fills the solver's input with the next batch, in one pass over the texts. False at the end. */
static bool
pack(Targets *targets, Solver *solver)
{
	Texts *texts = targets->texts;
	const Encoder *encoder = targets->encoder;
	RunStats *stats = &solver->run->stats;
	char *input = NULL;
	size_t weight = 0;
	size_t size = 0;

	CHECK_FOR_INTERRUPTS();
	if (texts->next == texts->count)
		return false;

	double began = clock_ms();

	for (; texts->next < texts->count; texts->next++)
	{
		if (is_null(texts, texts->next))
			continue;

		const char *element = texts->next_element;
		uint32 length = VARSIZE_ANY_EXHDR(element);

		weight += length + TARGET_OVERHEAD;
		if (input == NULL)
		{
			buffer_reserve(solver->input, encoder->growth * Max(weight, targets->batch_size));
			input = buffer_host(solver->input);
		}
		else if (weight > targets->batch_size)
			break;

		uint32 units = encoder->encode(encoder, VARDATA_ANY(element), length, input + size);

		solver_add(solver, units, size, texts->next);
		size += (size_t) units * encoder->unit;
		texts->next_element += INTALIGN(VARSIZE_ANY(element));
		stats->bytes += length;
	}
	buffer_upload(solver->input, 0, size);
	stats->rows += solver->count;
	stats->read_ms += clock_ms() - began;
	return solver->count > 0;
}

static void
start(Targets *targets, Solver *solver)
{
	targets->busy = solver;
	if (solver != NULL && targets->method != NULL)
		solver_start(solver, targets->method, targets->parameters);
}

void
targets_begin(Targets *targets, Texts *texts, Solver *solver, const Encoder *encoder,
			  const Method *method, const void *parameters)
{
	/* A short last batch would take a GPU as long as a full one, so all get the same size. */
	size_t weight = texts->size + (size_t) texts->count * TARGET_OVERHEAD;
	size_t batches = weight / run_batch_size(solver->run) + 1;

	*targets = (Targets){.texts = texts,
						 .batch_size = weight / batches + weight / batches / 128,
						 .encoder = encoder,
						 .method = method,
						 .parameters = parameters};
	start(targets, pack(targets, solver) ? solver : NULL);
}

bool
targets_next(Targets *targets)
{
	Solver *solver = targets->busy;

	if (solver == NULL)
		return false;

	bool has_more = pack(targets, solver->twin);

	targets->solver = solver;
	targets->tasks = solver->tasks;
	targets->count = solver->count;
	targets->results = solver_finish(solver);
	start(targets, has_more ? solver->twin : NULL);
	return true;
}

ArrayType *
targets_collect(Targets *targets, Oid type)
{
	const ArrayType *shape = targets->texts->array;
	size_t width = targets->method->single->result_size;
	size_t size = ARR_DATA_OFFSET(shape);

	/*
	 * No result is wider than a text's header, so this is no larger than the input, but for NULLs.
	 */
	ArrayType *array = palloc(Min(size + targets->texts->count * width, ARR_SIZE(shape)));

	memcpy(array, shape, size);
	for (; targets_next(targets); size += targets->count * width)
		memcpy((char *) array + size, targets->results, targets->count * width);
	array->elemtype = type;
	SET_VARSIZE(array, size);
	return array;
}
