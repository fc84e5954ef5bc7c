/* The texts of an array as problems for a solver. */
#include "postgres.h"

#include <stdatomic.h>

#include "miscadmin.h"

#include "base/compat.h"
#include "base/task_pool.h"
#include "diagonal/targets.h"

/* What a text counts for in a batch beyond its bytes: its task and its result. */
#define TARGET_OVERHEAD 32

/* One thread packs more slowly than a GPU solves, so where texts are only copied, many do that. */
#define BYTES_PER_PART ((size_t) 1024 * 1024)
#define READ_AHEAD 4096
#define CACHE_LINE 64

static bool
is_null(const Texts *texts, int place)
{
	const bits8 *present = texts->array != NULL ? ARR_NULLBITMAP(texts->array) : NULL;

	return present != NULL && !(present[place / 8] & (1 << place % 8));
}

/*
 * Adds the next batch's texts to the solver, and returns the size of its input. They are encoded,
 * unless they are to be copied: then each gets the place that it has in the array.
 */
static size_t
add_texts(Targets *targets, Solver *solver, int64 *bytes)
{
	Texts *texts = targets->texts;
	const Encoder *encoder = targets->encoder;
	const char *first = texts->next_element;
	char *input = NULL;
	size_t weight = 0;
	size_t size = 0;

	for (*bytes = 0; texts->next < texts->count; texts->next++)
	{
		if (is_null(texts, texts->next))
			continue;

		const char *element = texts->next_element;
		uint32 length = VARSIZE_ANY_EXHDR(element);
		uint32 units = length;

		weight += length + TARGET_OVERHEAD;
		if (input == NULL)
		{
			buffer_reserve(solver->input, encoder->growth * Max(weight, targets->batch_size));
			input = buffer_host(solver->input);
		}
		else if (weight > targets->batch_size)
			break;
		if (targets->copies)
		{
			/* Each header shows where the next is, so every one would be waited for. */
			for (uint32 at = 0; at < Min(length, READ_AHEAD); at += CACHE_LINE)
				__builtin_prefetch(element + READ_AHEAD + at);
			size = VARDATA_ANY(element) - first;
		}
		else
			units = encoder->encode(encoder, VARDATA_ANY(element), length, input + size);
		solver_add(solver, units, size, texts->next);
		size += (size_t) units * encoder->unit;
		texts->next_element += INTALIGN(VARSIZE_ANY(element));
		*bytes += length;
	}
	return size;
}

typedef struct Copying
{
	const Encoder *encoder;
	const Solver *solver;
	const char *from;
	char *into;
	uint32 parts;
	atomic_bool has_failed;
} Copying;

static void
copy_part(void *argument, uint32 part)
{
	Copying *copying = argument;
	const Task *tasks = copying->solver->tasks;
	uint64 count = copying->solver->count;
	const Task *end = tasks + (part + 1) * count / copying->parts;

	for (const Task *task = tasks + part * count / copying->parts;
		 task < end && !copying->has_failed; task++)
		if (!copying->encoder->copy(copying->into + task->input, copying->from + task->input,
									task->size))
			copying->has_failed = true;
}

/* Returns false if some text needs encoding after all. */
static bool
copy_texts(const Encoder *encoder, const Solver *solver, const char *from, size_t size)
{
	Copying copying = {encoder, solver, from, buffer_host(solver->input), size / BYTES_PER_PART + 1,
					   false};

	tasks_run(copy_part, &copying, copying.parts);
	return !copying.has_failed;
}

/* Fills the solver's input with the next batch. False at the end. */
static bool
pack(Targets *targets, Solver *solver)
{
	Texts before = *targets->texts;
	RunStats *stats = &solver->run->stats;
	int64 bytes;

	CHECK_FOR_INTERRUPTS();
	if (before.next == before.count)
		return false;

	double began = clock_ms();
	size_t size = add_texts(targets, solver, &bytes);

	if (targets->copies && !copy_texts(targets->encoder, solver, before.next_element, size))
	{
		*targets->texts = before;
		targets->copies = false;
		solver->count = 0;
		size = add_texts(targets, solver, &bytes);
	}
	buffer_upload(solver->input, 0, size);
	stats->bytes += bytes;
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
						 .copies = encoder->copy != NULL && texts->count > 1,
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
