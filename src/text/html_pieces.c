/*
 * Cuts HTML texts into pieces, and finds the state in which the tokenizer enters each.
 *
 * Every piece is first measured as if it began in plain data, as most do. Following the exits
 * from a text's start then shows which pieces begin elsewhere, and those are tried from that state
 * too. A long script would need a round for each of its pieces, so a state is tried on a stretch of
 * pieces that doubles with every round. That bounds the rounds by the logarithm of the pieces plus
 * the number of states, whatever the input.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "launch/text/html.h"
#include "text/entities.h"
#include "text/html_pieces.h"
#include "text/html_tables.h"

/* A GPU wants many work-items, and a CPU few seams. */
#define GPU_PIECE_SIZE 2048
#define CPU_PIECE_SIZE 65536

/* One work-item joins the pieces of a text, so they grow rather than pass this number. */
#define MAX_PIECES 65536

/* Small batches get small pieces, so that gpuxml.batch_size reaches every seam. */
#define MIN_PIECES_PER_BATCH 64

/* The exit of a piece from a state other than plain data. */
typedef struct Trial
{
	uint32 earlier; /* trial of the same piece, or NONE */
	uint8 state;
	uint8 exit_state;
} Trial;

typedef struct Cut
{
	HtmlPieces *html;
	const Packed *source;
	DeviceBuffer *drafts;
	uint32 piece_size;
	HtmlJob *jobs; /* room for one a piece */
	uint32 job_count;

	const HtmlPiece *pieces;
	uint8 *states;  /* in which each piece is entered, as far as is known */
	uint32 *latest; /* trial of each piece, or NONE */
	Trial *trials;
	uint32 trial_count;
} Cut;

void
html_pieces_init(HtmlPieces *html, Run *run, bool is_utf8)
{
	*html = (HtmlPieces){
		.run = run,
		.tables = buffer_create(run),
		.entities = buffer_create(run),
		.pieces = buffer_create(run),
		.jobs = buffer_create(run),
		.trials = buffer_create(run),
		.scratch = AllocSetContextCreate(run->context, "gpuxml HTML", ALLOCSET_DEFAULT_SIZES)};
	html_tables_upload(html->tables, is_utf8);
	html_entities_upload(html->entities);
}

static void *
allocate(Cut *cut, size_t size)
{
	return MemoryContextAllocHuge(cut->html->scratch, size);
}

static void
launch_jobs(Cut *cut, DeviceBuffer *results)
{
	HtmlPieces *html = cut->html;

	buffer_set(html->jobs, cut->jobs, cut->job_count * sizeof(HtmlJob));
	launch_html_measure(html->run, cut->job_count, cut->source->bytes, cut->source->spans,
						html->tables, html->entities, html->jobs, results, cut->piece_size,
						cut->drafts, cut->drafts != NULL && results == html->pieces);
}

static const HtmlPiece *
fetch_pieces(Run *run, DeviceBuffer *buffer, uint32 count)
{
	const HtmlPiece *pieces = buffer_host(buffer);

	buffer_download(buffer, 0, count * sizeof(HtmlPiece));
	run_wait(run);
	return pieces;
}

/* Where a piece leads from a state, or NONE if that has not been tried. */
static uint32
known_exit(const Cut *cut, uint32 piece, uint32 state)
{
	if (state == 0)
		return cut->pieces[piece].exit_state;
	for (uint32 i = cut->latest[piece]; i != NONE; i = cut->trials[i].earlier)
		if (cut->trials[i].state == state)
			return cut->trials[i].exit_state;
	return NONE;
}

static bool
has_successor(const Cut *cut, uint32 piece)
{
	return piece + 1 < cut->html->count && cut->pieces[piece + 1].index > 0;
}

/* Follows the known exits. At an unknown one it asks for trials, and goes on with a guess. */
static void
plan_trials(Cut *cut, uint32 reach)
{
	uint32 state = 0;

	cut->job_count = 0;
	for (uint32 i = 0; i < cut->html->count;)
	{
		uint32 next = has_successor(cut, i) ? known_exit(cut, i, state) : 0;

		cut->states[i] = state;
		if (next != NONE)
		{
			state = next;
			i++;
			continue;
		}
		for (uint32 end = i + reach; i < end && has_successor(cut, i); i++)
		{
			if (known_exit(cut, i, state) != NONE)
				continue;
			cut->jobs[cut->job_count] = (HtmlJob){.text = cut->pieces[i].text,
												  .index = cut->pieces[i].index,
												  .slot = cut->job_count,
												  .entry.state = state};
			cut->trials[cut->trial_count + cut->job_count++] =
				(Trial){.earlier = i, .state = state};
		}
		state = cut->pieces[i - 1].exit_state;
	}
}

static void
run_trials(Cut *cut)
{
	HtmlPieces *html = cut->html;

	buffer_reserve(html->trials, cut->job_count * sizeof(HtmlPiece));
	launch_jobs(cut, html->trials);

	const HtmlPiece *results = fetch_pieces(html->run, html->trials, cut->job_count);

	for (uint32 i = 0; i < cut->job_count; i++)
	{
		/* Until it has run, a trial holds its piece in place of the link. */
		Trial *trial = &cut->trials[cut->trial_count];
		uint32 piece = trial->earlier;

		trial->exit_state = results[i].exit_state;
		trial->earlier = cut->latest[piece];
		cut->latest[piece] = cut->trial_count++;
	}
}

static void
find_states(Cut *cut)
{
	size_t count = cut->html->count;

	cut->states = allocate(cut, count);
	cut->latest = memset(allocate(cut, count * sizeof(uint32)), 0xFF, count * sizeof(uint32));
	cut->trials = allocate(cut, count * sizeof(Trial));
	for (uint32 reach = 1;; reach = Min(2 * reach, count))
	{
		CHECK_FOR_INTERRUPTS();
		plan_trials(cut, reach);
		if (cut->job_count == 0)
			return;
		run_trials(cut);
		cut->trials = repalloc_huge(cut->trials, (cut->trial_count + count) * sizeof(Trial));
	}
}

/*
 * Asks for the pieces that were measured from a wrong entry. The first round settles what pieces
 * do to templates, the second what they do to pre outside templates, and the third their output.
 */
static void
plan_corrections(Cut *cut)
{
	HtmlEntry entry = {0};

	cut->job_count = 0;
	for (uint32 i = 0; i < cut->html->count; i++)
	{
		const HtmlPiece *piece = &cut->pieces[i];

		if (piece->index == 0)
			entry = (HtmlEntry){0};
		entry.state = cut->states[i];
		if (memcmp(&entry, &piece->entry, sizeof(entry)) != 0)
			cut->jobs[cut->job_count++] = (HtmlJob){piece->text, piece->index, i, entry};
		entry.templates = NESTING_AFTER(entry.templates, piece->templates);
		entry.pres = NESTING_AFTER(entry.pres, piece->pres);
	}
}

static void
plan_pieces(Cut *cut)
{
	const Packed *source = cut->source;
	Run *run = cut->html->run;
	uint32 size = run->gpu_shape ? GPU_PIECE_SIZE : CPU_PIECE_SIZE;

	size = Min(size, run_batch_size(run) / MIN_PIECES_PER_BATCH);
	cut->piece_size = size = Max(size, source->size / MAX_PIECES + 1);
	cut->jobs = allocate(cut, ((size_t) source->count + source->size / size) * sizeof(HtmlJob));
	for (uint32 i = 0; i < source->count; i++)
	{
		uint32 length = source->host_spans[i].end - source->host_spans[i].begin;

		for (uint32 index = 0; index == 0 || index * size < length; index++, cut->job_count++)
			cut->jobs[cut->job_count] =
				(HtmlJob){.text = i, .index = index, .slot = cut->job_count};
	}
}

void
html_pieces_measure(HtmlPieces *html, const Packed *source, DeviceBuffer *drafts)
{
	Cut cut = {.html = html, .source = source, .drafts = drafts};

	MemoryContextReset(html->scratch);
	plan_pieces(&cut);
	html->count = cut.job_count;
	buffer_reserve(html->pieces, html->count * sizeof(HtmlPiece));
	if (drafts != NULL)
		buffer_reserve(drafts, DRAFT_OFFSET((size_t) source->size, (size_t) html->count));
	launch_jobs(&cut, html->pieces);
	if (html->count == source->count)
		return;

	cut.pieces = fetch_pieces(html->run, html->pieces, html->count);
	find_states(&cut);
	for (plan_corrections(&cut); cut.job_count > 0; plan_corrections(&cut))
	{
		launch_jobs(&cut, html->pieces);
		cut.pieces = fetch_pieces(html->run, html->pieces, html->count);
	}
}
