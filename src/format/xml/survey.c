/*
 * Surveys XML a window at a time.
 *
 *   Scanner ──► paths.cl ──► values.cl ──► a table of the window's paths ──► SurveyTree
 *
 * The backend sees only that table, and the first name and value of each path.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "format/xml/prolog/filter.h"
#include "format/xml/scanner.h"
#include "format/xml/survey_tree.h"
#include "kernels/xml/text.h"
#include "launch/survey/paths.h"

/* Nodes for each work-item: few on a GPU, to fill it; many on a CPU, which then seldom shares. */
#define GPU_RUN 32
#define CPU_RUN 8192

/* With windows this small, runs are as short as a GPU's, so that tests meet their edges too. */
#define TINY_BATCH_SIZE 4096

#define MIN_SLOTS 64
#define MAX_PATH_SLOTS (4 * SURVEY_MAX_PATHS)

/* Paths that were folded only later may have used up the room, so a lowered limit is tried anew. */
#define MAX_SECOND_TRIES 2

/* The children of one name that the open element at some depth has had. */
typedef struct RunningCount
{
	struct
	{
		uint64 depth;
		uint64 name;
	} key;
	int64 count;
} RunningCount;

typedef struct Surveyor
{
	Run *run;
	Scanner *scanner;
	ValueSurveyor *values;
	SurveyLimits limits;
	SurveyPlan plan;
	int64 sample_size;

	/* Of one pass over the source. */
	SurveyTree *tree;
	HTAB *running;
	int64 consumed;                        /* bytes before the window's body */
	int64 opened_at[SURVEY_MAX_DEPTH + 1]; /* likewise, where each open element began */

	SurveyStatus found;
	DeviceBuffer *names;
	DeviceBuffer *folded;
	DeviceBuffer *paths;
	DeviceBuffer *siblings;
	DeviceBuffer *open;
	DeviceBuffer *status;
	DeviceBuffer *cells;
	DeviceBuffer *owners;
} Surveyor;

static void
fill_with_zeros(DeviceBuffer *buffer, size_t size)
{
	buffer_fill(buffer, size / sizeof(uint32), 0);
}

static void
count_paths(Surveyor *s, uint32 runs)
{
	Scanner *scanner = s->scanner;
	uint32 items = scanner->view.node_count + scanner->view.attribute_count;
	uint32 paths = s->plan.path_mask + 1;
	uint32 siblings = s->plan.sibling_mask + 1;

	fill_with_zeros(s->paths, paths * sizeof(PathSlot));
	fill_with_zeros(s->siblings, siblings * sizeof(SiblingSlot));
	fill_with_zeros(s->status, sizeof(SurveyStatus));
	buffer_fill(s->owners, items, NONE);
	buffer_reserve(s->cells, items * sizeof(Cell));
	buffer_reserve(s->open, siblings * sizeof(OpenSiblings));
	launch_survey_paths(s->run, runs, scanner->window->buffer, scanner->bits, scanner->nodes,
						scanner->attributes, s->names, s->folded, s->paths, s->siblings, s->status,
						s->cells, s->owners, scanner->view, s->plan);
	launch_survey_siblings(s->run, siblings, scanner->nodes, s->siblings, s->paths, s->status,
						   s->open, scanner->view);
	launch_survey_describe(s->run, paths, TREE_ARGUMENTS(scanner), s->paths);
	buffer_download(s->paths, 0, paths * sizeof(PathSlot));
	value_survey_queue(s->values, scanner->window->buffer, NULL, s->cells, items, s->owners, paths);
	buffer_get(s->status, 0, sizeof(SurveyStatus), &s->found);
}

/* Runs the kernels, with tables as large as they need. Returns false if the paths are too many. */
static bool
count_window(Surveyor *s)
{
	Scanner *scanner = s->scanner;
	SurveyPlan *plan = &s->plan;

	if (plan->folded_count != (uint32) s->limits.folded_count)
		buffer_set(s->folded, s->limits.folded, s->limits.folded_count * sizeof(uint64));
	plan->folded_count = s->limits.folded_count;
	plan->run = s->run->gpu_shape || run_batch_size(s->run) <= TINY_BATCH_SIZE ? GPU_RUN : CPU_RUN;
	plan->node_limit = scanner->status->cut_node;
	plan->bound = scanner->view.body + Min(s->sample_size - s->consumed, PG_INT32_MAX);

	uint32 runs = (plan->node_limit + plan->run - 1) / plan->run;

	plan->sibling_mask |= pg_nextpower2_32(4 * runs) - 1;
	buffer_reserve(s->names, ((size_t) scanner->view.node_count + scanner->view.attribute_count) *
								 sizeof(uint64));
	launch_survey_names(s->run, runs, TREE_ARGUMENTS(scanner), s->names, *plan);
	for (;;)
	{
		count_paths(s, runs);
		if (s->found.paths_full && plan->path_mask + 1 == MAX_PATH_SLOTS)
			return false;
		if (s->found.paths_full)
			plan->path_mask = plan->path_mask << 2 | 3;
		else if (s->found.siblings_full)
			plan->sibling_mask = plan->sibling_mask << 1 | 1;
		else
			return true;
	}
}

static char *
example_of(Surveyor *s, const SurveyPath *path, Cell cell)
{
	const u8 *text = (const u8 *) s->scanner->window->text;
	bool is_cdata = path->kind != PATH_ATTRIBUTE && text[cell.offset - 1] == '[';
	uint32 begin = cell.offset - (is_cdata ? CDATA_OPENER_LENGTH : 0);
	Cursor cursor = cursor_over(text, begin, cell.offset + cell.size + (is_cdata ? 3 : 0),
								path->kind == PATH_ATTRIBUTE ? READ_ATTRIBUTE : READ_CONTENT);
	char start[EXAMPLE_SIZE];
	uint32 size = 0;

	for (uint32 byte; size < EXAMPLE_SIZE && (byte = next_byte(&cursor)) != TEXT_END;)
		start[size++] = (char) byte;
	return example_from(start, size);
}

static void
add_values(Surveyor *s, SurveyPath **paths)
{
	const ValueTally *tallies = value_survey_finish(s->values);
	MemoryContext caller = MemoryContextSwitchTo(s->tree->context);

	for (uint32 i = 0; i <= s->plan.path_mask; i++)
	{
		SurveyPath *path = paths[i];
		Cell cell;

		if (path == NULL)
			continue;
		if (values_add_tally(&path->values, &tallies[i], s->cells, &cell))
			path->values.example = example_of(s, path, cell);
		if (path->kind == PATH_FIELD)
			values_merge(&path->parent->values, &path->values);
	}
	MemoryContextSwitchTo(caller);
}

static RunningCount *
running_count(Surveyor *s, const OpenSiblings *record, const SurveyPath *path)
{
	RunningCount wanted = {.key = {record->depth, path->name_hash}};
	bool is_known;

	if (path->kind == PATH_FIELD)
		wanted.key.name ^= path->parent->name_hash;

	RunningCount *running = hash_search(s->running, &wanted.key, HASH_ENTER, &is_known);

	if (!is_known)
		running->count = 0;
	return running;
}

static void
add_running_counts(Surveyor *s, const OpenSiblings *records, SurveyPath **paths, bool of_earlier)
{
	for (const OpenSiblings *record = records; record < records + s->found.open_count; record++)
	{
		SurveyPath *path = paths[record->slot & s->plan.path_mask];

		if (path == NULL || record->began_earlier != of_earlier)
			continue;

		RunningCount *running = running_count(s, record, path);

		running->count += record->count;
		path->most = Max(path->most, running->count);
	}
}

/* Goes on counting the children of the elements that reach beyond the window. */
static void
count_open_siblings(Surveyor *s, SurveyPath **paths)
{
	uint32 closed_from = Min(~s->found.new_depth, s->scanner->status->chain_depth + 1);
	size_t size = s->found.open_count * sizeof(OpenSiblings);
	OpenSiblings *records = palloc(size);
	HASH_SEQ_STATUS all;

	if (size > 0)
		buffer_get(s->open, 0, size, records);
	add_running_counts(s, records, paths, true);
	hash_seq_init(&all, s->running);
	for (RunningCount *running; (running = hash_seq_search(&all)) != NULL;)
		if (running->key.depth >= closed_from)
			hash_search(s->running, &running->key, HASH_REMOVE, NULL);
	add_running_counts(s, records, paths, false);
	pfree(records);
}

static void
measure_open_elements(Surveyor *s, SurveyPath **paths)
{
	int64 shift = s->consumed - s->scanner->view.body;

	for (int depth = 1; depth <= SURVEY_MAX_DEPTH; depth++)
	{
		uint32 slot = s->found.closing_slot[depth];

		if (s->found.closes_at[depth] != 0 && slot <= s->plan.path_mask && paths[slot] != NULL)
			paths[slot]->largest =
				Max(paths[slot]->largest, s->found.closes_at[depth] + shift - s->opened_at[depth]);
		if (s->found.opens_at[depth] != 0)
			s->opened_at[depth] = s->found.opens_at[depth] + shift;
	}
}

static void
raise_if_failed(Scanner *scanner)
{
	if (!scanner->has_failed)
		return;
	scanner->problem.context = psprintf("XML %s", location_text(&scanner->problem.where));
	problem_raise(&scanner->problem);
}

/* Returns false if the limits had to be tightened. */
static bool
survey_window(Surveyor *s)
{
	bool fits = count_window(s);
	uint32 slots = s->plan.path_mask + 1;

	if (!fits)
	{
		survey_limits_tighten(&s->limits, buffer_host(s->paths), slots);
		return false;
	}

	/* A search for a namespace that was given up has left wrong names. */
	if (s->scanner->status->is_deep)
	{
		scanner_read_status(s->scanner);
		if (fail_if_too_deep(s->scanner))
			raise_if_failed(s->scanner);
	}

	SurveyPath **paths = palloc(slots * sizeof(SurveyPath *));

	survey_tree_add(s->tree, buffer_host(s->paths), slots, s->scanner->window->text, paths);
	add_values(s, paths);
	count_open_siblings(s, paths);
	measure_open_elements(s, paths);
	pfree(paths);
	return survey_tree_prune(s->tree);
}

/* Takes the scanner to the next window's cut. Returns false at the end of the source. */
static bool
scan_window(Surveyor *s)
{
	Scanner *scanner = s->scanner;
	ParseStep step;

	while ((step = scanner_step(scanner)) == STEP_QUEUED)
		if (scanner->stage == SCAN_LISTING_ROWS)
			launch_survey_hold(s->run, 1, scanner->nodes, scanner->shared_status, scanner->view);
	return step == STEP_CELLS;
}

static void
begin_pass(Surveyor *s, MemoryContext context)
{
	HASHCTL control = {.keysize = offsetof(RunningCount, count),
					   .entrysize = sizeof(RunningCount),
					   .hcxt = context};
	MemoryContext caller = MemoryContextSwitchTo(context);

	MemoryContextReset(context);
	s->tree = survey_tree_create(&s->limits);
	s->running =
		hash_create("gpuxml siblings", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	s->consumed = 0;
	s->plan.max_depth = s->limits.max_depth;
	s->plan.skips_deep = s->limits.skips_deep;
	MemoryContextSwitchTo(caller);
}

/* Returns false if the limits had to be tightened, so that the source must be read again. */
static bool
survey_source(Surveyor *s, Input *input, Source *source)
{
	Scanner *scanner = s->scanner;
	bool fits = true;

	input_start(input, source);
	scanner_start(scanner, input, source);
	while (fits && s->consumed <= s->sample_size && scan_window(s))
	{
		uint32 taken = scanner->status->cut - scanner->view.body;

		/* A fault beyond the sample is left for the load to find. */
		if (s->consumed + taken <= s->sample_size)
			raise_if_failed(scanner);
		if (taken > 0 && scanner->status->cut_node > 0)
			fits = survey_window(s);
		s->consumed += taken;
	}
	s->tree->survey->is_whole = s->consumed <= s->sample_size;
	if (fits && s->tree->survey->is_whole)
		raise_if_failed(scanner);
	input_stop(input);
	return fits;
}

static Surveyor *
surveyor_create(Run *run, const InputOptions *input, const SurveyOptions *options)
{
	Surveyor *s = palloc0(sizeof(Surveyor));
	DeviceBuffer **buffers[] = {&s->names, &s->folded, &s->paths, &s->siblings,
								&s->open,  &s->status, &s->cells, &s->owners};

	s->run = run;
	s->scanner = scanner_create(run, NULL, xml_input_is_strict(input));
	s->values = value_surveyor_create(run, options);
	s->sample_size = options->sample_size;
	s->limits = (SurveyLimits){.folded = palloc(sizeof(uint64)), .max_depth = SURVEY_MAX_DEPTH};
	s->plan.path_mask = s->plan.sibling_mask = MIN_SLOTS - 1;
	if (!pg_strong_random(&s->plan.seed, sizeof(s->plan.seed)))
		elog(ERROR, "could not generate a random seed");
	for (size_t i = 0; i < lengthof(buffers); i++)
		*buffers[i] = buffer_create(run);
	return s;
}

XmlSurvey *
xml_survey(Source *source, const InputOptions *input_options, const SurveyOptions *options)
{
	MemoryContext result =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml survey", ALLOCSET_DEFAULT_SIZES);
	double bytes = Min(source_text_estimate(source), (double) options->sample_size);
	Run *run = run_begin(device_choose(&program_survey_paths, 2 * bytes * XML_INDEX_MS_PER_BYTE));
	MemoryContext caller = MemoryContextSwitchTo(run->context);
	Input *input = input_create(run, input_options);
	Surveyor *s = surveyor_create(run, input_options, options);

	for (int tries = 0, folded_at_lowering = 0;;)
	{
		bool is_lowered = s->limits.max_depth < SURVEY_MAX_DEPTH || s->limits.skips_deep;

		begin_pass(s, result);
		if (!survey_source(s, input, source))
		{
			folded_at_lowering = is_lowered ? folded_at_lowering : s->limits.folded_count;
			continue;
		}
		if (!is_lowered || s->limits.folded_count == folded_at_lowering ||
			tries++ == MAX_SECOND_TRIES)
			break;
		s->limits.max_depth = SURVEY_MAX_DEPTH;
		s->limits.skips_deep = false;
	}

	XmlSurvey *survey = s->tree->survey;

	MemoryContextSwitchTo(caller);
	run_publish(run);
	run_end(run);
	return survey;
}
