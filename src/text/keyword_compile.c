/* Builds the filter and the tries that kernels/match/match_types.h describes. */
#include "postgres.h"

#include "access/detoast.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "kernels/match/hash.h"
#include "kernels/match/unicode.h"
#include "text/encoding.h"
#include "text/keywords.h"

/* Keywords shorter than this have a tier for each length. */
#define FIRST_SHARED_TIER 4

/* Among so many, the prefixes of long keywords are common enough to be worth a second pass. */
#define KEYWORDS_FOR_LONG_TIER 20000

/* The filter holds every way to write a window in upper and lower case, so this bounds them. */
#define MAX_FOLDED_WINDOW 6

/* A filter stays small while it has ample bytes for each window, and medium while it has enough. */
#define AMPLE_BYTES_PER_WINDOW 32
#define LEAST_BYTES_PER_WINDOW 8
#define MAX_FILTER_BITS 26

/* A keyword that is neither NULL nor empty. */
typedef struct Keyword
{
	const uint8 *bytes;
	uint32 length;
	int number;
	uint32 tier;
} Keyword;

/* A keyword on its way down a trie. */
typedef struct Descent
{
	const uint8 *rest;
	uint32 left;
	uint32 node;
	int number;
} Descent;

typedef struct Builder
{
	KeywordSet *set;
	Keyword *keywords;
	int count;
	size_t bytes;
	Edge *edges;
	size_t root_edges;
} Builder;

/* A character, and the one it folds to. */
typedef struct Variant
{
	uint32 folded;
	uint32 code;
} Variant;

static Variant *variants; /* sorted by `folded`, and ended by NONE */
static int variant_count;

void
keywords_check_size(Datum array)
{
	if (toast_raw_datum_size(array) > (size_t) MAX_SET_MEGABYTES * 1024 * 1024)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the array of keywords is larger than %d MB", MAX_SET_MEGABYTES));
}

/* Folds a keyword into memory of its own. */
static void
fold_keyword(Keyword *keyword, uint8 *into)
{
	uint32 length = 0;

	for (uint32 at = 0, taken; at < keyword->length; at += taken)
	{
		Spelling folded = fold_at(keyword->bytes + at, keyword->length - at, &taken);

		for (uint32 i = 0; i < folded.length; i++)
			into[length++] = (uint8) (folded.bytes >> (8 * i));
	}
	keyword->bytes = into;
	keyword->length = length;
}

static void
note_repeat(KeywordSet *set, int first, int repeat)
{
	set->next_equal[repeat] = set->next_equal[first];
	set->next_equal[first] = repeat;
}

static void
read_keywords(Builder *builder)
{
	KeywordSet *set = builder->set;
	ArrayType *array = set->respelled ? respell_array(set->array, TO_KERNELS) : set->array;
	uint8 *folded = set->ignore_case ? palloc(ARR_SIZE(array)) : NULL;
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	Datum value;
	bool is_null;

	builder->keywords = palloc(set->count * sizeof(Keyword));
	for (int number = 0; array_iterate(iterator, &value, &is_null); number++)
	{
		CHECK_FOR_INTERRUPTS();
		if (is_null)
			continue;
		if (set->places != NULL)
			set->places[number] = set->present;
		set->present++;

		const text *element = (const text *) DatumGetPointer(value);
		Keyword keyword = {.bytes = (const uint8 *) VARDATA_ANY(element),
						   .length = VARSIZE_ANY_EXHDR(element),
						   .number = number};

		if (keyword.length > MAX_KEYWORD_BYTES)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("keyword %d is longer than %d bytes", number + 1, MAX_KEYWORD_BYTES));
		if (memchr(keyword.bytes, 0, keyword.length) != NULL)
			ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
					errmsg("keyword %d holds a zero byte", number + 1));
		if (keyword.length == 0)
		{
			if (set->first_empty < 0)
				set->first_empty = number;
			else
				note_repeat(set, set->first_empty, number);
			continue;
		}
		if (folded != NULL)
			fold_keyword(&keyword, folded + builder->bytes);
		builder->keywords[builder->count++] = keyword;
		builder->bytes += keyword.length;
	}
}

static void
assign_tiers(Builder *builder)
{
	SetShape *shape = &builder->set->shape;
	uint32 widest = shape->ignore_case ? MAX_FOLDED_WINDOW : MAX_STRIDE;
	int keywords_of[MAX_STRIDE + 1] = {0};
	uint32 tier_of[MAX_STRIDE + 1] = {0};
	uint32 window = 0;

	for (int i = 0; i < builder->count; i++)
		keywords_of[Min(builder->keywords[i].length, widest)]++;
	for (uint32 length = 1; length <= widest; length++)
	{
		if (keywords_of[length] == 0)
			continue;
		if (window < FIRST_SHARED_TIER || (length == widest && length >= window + 2 &&
										   keywords_of[length] >= KEYWORDS_FOR_LONG_TIER))
		{
			window = length;
			shape->windows |= window << (4 * shape->tiers++);
		}
		tier_of[length] = shape->tiers - 1;
	}
	for (int i = 0; i < builder->count; i++)
		builder->keywords[i].tier = tier_of[Min(builder->keywords[i].length, widest)];
}

static uint64
little_endian(const uint8 *bytes, uint32 n)
{
	uint64 word = 0;

	while (n-- > 0)
		word = word << 8 | bytes[n];
	return word;
}

/* Takes one step with a keyword. Returns whether it made a new edge. */
static bool
descend(Builder *builder, Descent *descent, uint32 stride)
{
	KeywordSet *set = builder->set;
	uint64 label = little_endian(descent->rest, stride);
	uint32 slot = edge_slot(builder->edges, set->shape.edge_bits, descent->node, label);
	Edge *edge = &builder->edges[slot];
	bool is_new = edge->label == 0;

	edge->label = label;
	edge->from = descent->node;
	descent->node = slot;
	descent->rest += stride;
	descent->left -= stride;
	if (descent->left > 0)
	{
		uint32 before = TARGET_STRIDE(edge->target);

		edge->target += Min(descent->left, before > 0 ? before : MAX_STRIDE) - before;
	}
	else if (TARGET_KEYWORD(edge->target) != NONE)
		note_repeat(set, (int) TARGET_KEYWORD(edge->target), descent->number);
	else
	{
		edge->target |= (uint32) (descent->number + 1) << TARGET_STRIDE_BITS;
		set->distinct++;
	}
	return is_new;
}

/*
 * Inserts the keywords level by level, because a node's stride is known only when all its keywords
 * have reached it. Returns false if that would fill more than half of the table.
 */
static bool
insert_keywords(Builder *builder, Descent *descents)
{
	KeywordSet *set = builder->set;
	size_t room = (size_t) 1 << (set->shape.edge_bits - 1);
	int active = builder->count;

	set->distinct = 0;
	builder->root_edges = 0;
	for (int i = 0; i < active; i++)
	{
		const Keyword *keyword = &builder->keywords[i];

		descents[i] =
			(Descent){keyword->bytes, keyword->length, TIER_ROOT(keyword->tier), keyword->number};
		set->next_equal[keyword->number] = -1;
	}
	for (set->depth = 0; active > 0; set->depth++)
	{
		int remaining = 0;

		for (int i = 0; i < active; i++)
		{
			Descent descent = descents[i];
			uint32 stride = set->depth == 0
								? TIER_WINDOW(set->shape.windows, builder->keywords[i].tier)
								: TARGET_STRIDE(builder->edges[descent.node].target);

			CHECK_FOR_INTERRUPTS();
			if (descend(builder, &descent, stride))
			{
				if (--room == 0)
					return false;
				builder->root_edges += set->depth == 0;
			}
			if (descent.left > 0)
				descents[remaining++] = descent;
		}
		active = remaining;
	}
	set->depth += set->shape.tiers;
	return true;
}

static void
build_tries(Builder *builder)
{
	SetShape *shape = &builder->set->shape;
	Descent *descents = palloc(builder->count * sizeof(Descent));
	size_t likely_edges = builder->count + builder->bytes / MAX_STRIDE;

	for (shape->edge_bits = pg_ceil_log2_64(2 * likely_edges + 2);; shape->edge_bits++)
	{
		builder->edges =
			palloc_extended(sizeof(Edge) << shape->edge_bits, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
		if (insert_keywords(builder, descents))
			break;
		pfree(builder->edges);
	}
	pfree(descents);
}

static int
compare_variants(const void *a, const void *b)
{
	return (int) ((const Variant *) a)->folded - (int) ((const Variant *) b)->folded;
}

/* ASCII capitals are left out, since CASE_BITS covers them. */
static void
list_variants(void)
{
	size_t room = 1;

	for (int run = 0; run < FOLD_RUNS; run++)
		room += fold_last[run] - fold_first[run] + 1;
	variants = MemoryContextAlloc(TopMemoryContext, room * sizeof(Variant));
	for (int run = 0; run < FOLD_RUNS; run++)
		for (uint32 code = fold_first[run]; code <= fold_last[run]; code += fold_step[run])
			if (code >= 0x80)
				variants[variant_count++] = (Variant){fold_character(code), code};
	qsort(variants, variant_count, sizeof(Variant), compare_variants);
	variants[variant_count].folded = NONE;
}

static const Variant *
first_variant(uint32 folded)
{
	const Variant *low = variants;

	for (int n = variant_count + 1; n > 1; n -= n / 2)
		low += low[n / 2 - 1].folded < folded ? n / 2 : 0;
	return low;
}

/* A keyword's window, as far as it has been spelled out. */
typedef struct Window
{
	const Keyword *keyword;
	uint32 width;
	uint32 taken; /* bytes of the keyword */
	uint32 filled;
	uint64 bytes;
} Window;

static Window
extended(Window window, Spelling spelling, uint32 taken)
{
	window.bytes |= (uint64) spelling.bytes << (8 * window.filled);
	window.filled += spelling.length;
	window.taken += taken;
	return window;
}

/* `next` is the byte after the window, if the keyword has one. */
static void
enter_window(uint8 *filter, uint32 filter_bits, Window window, uint8 next)
{
	uint8 *entry = &filter[filter_slot(window.bytes, window.width, filter_bits)];
	uint8 mark = window.keyword->length > window.width ? (uint8) filter_marks(next) : FILTER_ANY;

	*entry = *entry == 0 || *entry == mark ? mark : FILTER_ANY;
}

/* Counts the ways to complete a window in any case, and sets them in `filter` if that is given. */
static size_t
add_spellings(Window window, uint8 *filter, uint32 filter_bits)
{
	if (window.filled >= Min(window.width + 1, window.keyword->length))
	{
		window.bytes |= CASE_BITS;
		if (filter != NULL)
			enter_window(filter, filter_bits, window, (uint8) (window.bytes >> (8 * window.width)));
		return 1;
	}

	const uint8 *next = window.keyword->bytes + window.taken;
	uint32 code;
	uint32 length = utf8_decode(next, window.keyword->length - window.taken, &code);
	Spelling own = length > 0 ? spell_character(code) : (Spelling){*next, 1};
	size_t ways = add_spellings(extended(window, own, own.length), filter, filter_bits);

	if (length > 0)
		for (const Variant *variant = first_variant(code); variant->folded == code; variant++)
			ways += add_spellings(extended(window, spell_character(variant->code), length), filter,
								  filter_bits);
	return ways;
}

/* Returns the windows of all keywords, repeats included. `filter` may be NULL. */
static size_t
add_windows(const Builder *builder, uint8 *filter)
{
	const SetShape *shape = &builder->set->shape;
	size_t windows = 0;

	if (shape->ignore_case && variants == NULL)
		list_variants();
	for (int i = 0; i < builder->count; i++)
	{
		const Keyword *keyword = &builder->keywords[i];
		uint32 width = TIER_WINDOW(shape->windows, keyword->tier);
		Window window = {.keyword = keyword, .width = width};

		CHECK_FOR_INTERRUPTS();
		if (shape->ignore_case)
		{
			windows += add_spellings(window, filter, shape->filter_bits);
			continue;
		}
		window.bytes = little_endian(keyword->bytes, width);
		if (filter != NULL)
			enter_window(filter, shape->filter_bits, window,
						 keyword->length > width ? keyword->bytes[width] : 0);
		windows++;
	}
	return windows;
}

static uint32
filter_bits_for(size_t windows)
{
	if (windows * AMPLE_BYTES_PER_WINDOW <= (1 << SMALL_FILTER_BITS))
		return SMALL_FILTER_BITS;

	uint32 bits = pg_ceil_log2_64(windows * LEAST_BYTES_PER_WINDOW);

	return Min(Max(bits, MEDIUM_FILTER_BITS), MAX_FILTER_BITS);
}

void
keywords_compile(KeywordSet *set)
{
	MemoryContext caller = CurrentMemoryContext;
	Builder builder = {.set = set};

	set->first_empty = -1;
	set->shape = (SetShape){.ignore_case = set->ignore_case};
	set->next_equal = palloc(set->count * sizeof(int));
	memset(set->next_equal, -1, set->count * sizeof(int));
	if (ARR_HASNULL(set->array))
		set->places = palloc(set->count * sizeof(int));

	MemoryContextSwitchTo(
		AllocSetContextCreate(caller, "gpuxml keyword compiler", ALLOCSET_DEFAULT_SIZES));
	read_keywords(&builder);
	assign_tiers(&builder);

	MemoryContext scratch = MemoryContextSwitchTo(caller);

	build_tries(&builder);

	size_t windows = builder.root_edges * add_windows(&builder, NULL) / Max(builder.count, 1) + 1;
	size_t edges_size = sizeof(Edge) << set->shape.edge_bits;

	set->shape.filter_bits = filter_bits_for(windows);
	set->image_size = edges_size + ((size_t) 1 << set->shape.filter_bits);
	set->image = repalloc_huge(builder.edges, set->image_size);
	memset((uint8 *) set->image + edges_size, 0, set->image_size - edges_size);
	add_windows(&builder, (uint8 *) set->image + edges_size);
	MemoryContextDelete(scratch);
}
