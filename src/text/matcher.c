/* Keeps a keyword set, and a run on a device, from one row to the next. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/primnodes.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/settings.h"
#include "device/rest.h"
#include "text/matcher.h"

/* What a byte of text costs the host device, in nanoseconds. */
#define NS_PER_TIER 0.7
#define NS_PER_DOUBLING 0.5 /* of a set that has outgrown the first-level cache */
#define NS_FOR_HTML 1.0
#define CACHED_IMAGE_BITS 16

/* A GPU wants many work-items, and a CPU few seams. */
#define GPU_PIECE_BITS 7
#define CPU_PIECE_BITS 13

/* Small batches get small pieces, so that gpuxml.batch_size reaches every seam. */
#define MIN_PIECES_PER_BATCH 16

/* Steps down a trie that one launch may need at worst, for each compute unit. */
#define STEPS_PER_LAUNCH ((uint64) 1 << 26)

MatchOptions
match_options_read(Options *options)
{
	MatchOptions read = {0};

	read.ignore_case = option_bool(options, "ignore_case", false);
	read.whole_word = option_bool(options, "whole_word", false);
	read.html = option_bool(options, "html", false);
	return read;
}

/* The run's context is a child of the matcher's, so by now it has ended. */
static void
release_set(void *argument)
{
	Matcher *matcher = argument;

	if (matcher->set == NULL)
		return;
	matcher->set->foreseen.text = 0;
	keywords_unpin(matcher->set);
	matcher->set = NULL;
}

Matcher *
matcher_create(MemoryContext parent)
{
	MemoryContext context = AllocSetContextCreate(parent, "gpuxml matcher", ALLOCSET_SMALL_SIZES);
	Matcher *matcher = MemoryContextAlloc(context, sizeof(Matcher));

	*matcher = (Matcher){.context = context, .release = {.func = release_set, .arg = matcher}};
	MemoryContextRegisterResetCallback(context, &matcher->release);
	return matcher;
}

/* Where a byte is a character and its meaning does not matter, any encoding will do as it is. */
static bool
needs_respelling(MatchOptions options)
{
	return GetDatabaseEncoding() != PG_UTF8 &&
		   (options.ignore_case || options.whole_word || options.needs_utf8 ||
			pg_database_encoding_max_length() > 1);
}

static bool
has_set_for(const Matcher *matcher, MatchOptions options)
{
	return matcher->set != NULL && matcher->options.ignore_case == options.ignore_case &&
		   matcher->options.whole_word == options.whole_word &&
		   matcher->options.needs_utf8 == options.needs_utf8;
}

static bool
same_varlena(const void *a, const void *b)
{
	return a != NULL && VARSIZE_ANY(a) == VARSIZE_ANY(b) && memcmp(a, b, VARSIZE_ANY(a)) == 0;
}

void
matcher_set_keywords(Matcher *matcher, Datum keywords, MatchOptions options)
{
	struct varlena *given = (struct varlena *) DatumGetPointer(keywords);

	if (has_set_for(matcher, options) &&
		(same_varlena(matcher->set->array, given) || same_varlena(matcher->stored, given)))
	{
		matcher->options = options;
		return;
	}

	/* An error that was caught may have left kernels at work on the old set. */
	if (matcher->run != NULL)
		run_wait(matcher->run);
	if (matcher->stored != NULL)
		pfree(matcher->stored);
	matcher->stored = NULL;

	KeywordSet *set = keywords_pin(keywords, options.ignore_case, needs_respelling(options));

	release_set(matcher);
	matcher->set = set;
	matcher->options = options;
	matcher->shape = set->shape;
	matcher->shape.whole_word = options.whole_word;
	matcher->image = NULL;

	/* A pointer to memory says nothing about what is there the next time. */
	if (VARATT_IS_EXTERNAL(given) ? VARATT_IS_EXTERNAL_ONDISK(given) : VARATT_IS_EXTENDED(given))
		matcher->stored = memcpy(MemoryContextAlloc(matcher->context, VARSIZE_ANY(given)), given,
								 VARSIZE_ANY(given));
}

/* Not get_fn_expr_arg_stable(): PL/pgSQL keeps fn_extra while its variables change. */
bool
argument_is_fixed(const FmgrInfo *function, int argument)
{
	const FuncExpr *call = (const FuncExpr *) function->fn_expr;

	if (call == NULL || !IsA(call, FuncExpr))
		return false;

	const Node *keywords = list_nth(call->args, argument);

	return IsA(keywords, Const) ||
		   (IsA(keywords, RelabelType) &&
			((const RelabelType *) keywords)->resulttypmod == FIXED_KEYWORDS_TYPMOD);
}

Matcher *
matcher_for_call(FunctionCallInfo fcinfo, int argument, MatchOptions options)
{
	FmgrInfo *function = fcinfo->flinfo;

	if (function->fn_extra == NULL)
		function->fn_extra = matcher_create(function->fn_mcxt);

	Matcher *matcher = function->fn_extra;

	if (has_set_for(matcher, options) && argument_is_fixed(function, argument))
		matcher->options = options;
	else
		matcher_set_keywords(matcher, PG_GETARG_DATUM(argument), options);
	return matcher;
}

static double
host_ms(const Matcher *matcher, double bytes)
{
	int doublings = Max(pg_leftmost_one_pos64(matcher->set->image_size) - CACHED_IMAGE_BITS, 0);

	return bytes / 1e6 *
		   (NS_PER_TIER * matcher->shape.tiers + NS_PER_DOUBLING * doublings +
			(matcher->options.html ? NS_FOR_HTML : 0));
}

void
matcher_choose_device(Matcher *matcher, Program *program, double bytes)
{
	Device *device = device_choose(program, host_ms(matcher, bytes));

	if (run_resume(&matcher->run, device, matcher->context))
	{
		matcher->image = NULL;
		matcher->html = NULL;
		matcher->extra = NULL;
		packed_init(&matcher->batch, matcher->run);
		matcher->run_number++;
	}
	if (matcher->image == NULL)
		matcher->image = keywords_on_device(matcher->set, device);
}

void
matcher_between_batches(Matcher *matcher)
{
	if (!run_between_batches(matcher->run))
		return;
	matcher->image = NULL;
	matcher->image = keywords_on_device(matcher->set, matcher->run->device);
}

bool
matcher_next_batch(Matcher *matcher, Texts *texts)
{
	if (texts->next > 0 && texts->next < texts->count)
		matcher_between_batches(matcher);
	return packed_next(&matcher->batch, texts);
}

void
matcher_finish(Matcher *matcher)
{
	run_publish(matcher->run);
	run_rest(&matcher->run);
}

Html *
matcher_html(Matcher *matcher)
{
	if (matcher->html == NULL)
		matcher->html = html_begin(matcher->run);
	return matcher->html;
}

Slice
matcher_slices(const Matcher *matcher, const Packed *batch)
{
	Slice slice = {.piece_bits = matcher->run->gpu_shape ? GPU_PIECE_BITS : CPU_PIECE_BITS,
				   .texts = batch->count};

	if (gpuxml_batch_size > 0)
		slice.piece_bits = Min((int) slice.piece_bits,
							   pg_leftmost_one_pos32(gpuxml_batch_size / MIN_PIECES_PER_BATCH));
	return slice;
}

bool
matcher_next_slice(const Matcher *matcher, const Packed *batch, Slice *slice)
{
	uint32 pieces = (batch->size + (1u << slice->piece_bits) - 1) >> slice->piece_bits;

	slice->first += slice->pieces;
	if (slice->first >= pieces || matcher->set->distinct == 0)
		return false;
	if (slice->first > 0)
	{
		run_wait(matcher->run);
		CHECK_FOR_INTERRUPTS();
	}

	uint64 most = (STEPS_PER_LAUNCH >> slice->piece_bits) / matcher->set->depth + 1;

	slice->pieces = Min(pieces - slice->first, most * Max(matcher->run->compute_units, 1));
	return true;
}
