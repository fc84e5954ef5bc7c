/* Launches the kernels of kernels/match/search.cl. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "base/compat.h"
#include "launch/match/search.h"
#include "text/encoding.h"
#include "text/search.h"

#define CHARACTER_BLOCK 64

/* A list of sightings has room for this many, and for one in so many bytes of text. */
#define MIN_SIGHTINGS 64
#define BYTES_PER_SIGHTING 16

typedef struct Words
{
	uint32 *values;
	size_t room;
} Words;

typedef struct Search
{
	const Packed *texts;  /* the batch, or its visible text */
	DeviceBuffer *counts; /* of matches; later where each text's table starts */
	DeviceBuffer *pairs;
	DeviceBuffer *characters;
	DeviceBuffer *lengths;
	DeviceBuffer *distinct; /* keywords in each text */
	DeviceBuffer *tally;    /* what verdicts are drawn from: `counts` or `distinct` */
	DeviceBuffer *sightings;
	Words starts; /* of the latest KeywordLists */
	Words numbers;
} Search;

MatchOptions
search_options(Jsonb *object, bool has_match)
{
	static const char *const matches[] = {"any", "all", NULL};

	if (JB_ROOT_IS_OBJECT(object) && JB_ROOT_COUNT(object) == 0)
		return (MatchOptions){0};

	Options *options = options_begin(object);
	MatchOptions read = match_options_read(options);

	read.all = has_match && option_choice(options, "match", matches, 0) == 1;
	options_finish(options);
	return read;
}

void
search_choose_device(Matcher *matcher, double bytes)
{
	matcher_choose_device(matcher, &program_match_search, bytes);
	if (matcher->extra != NULL)
		return;

	Run *run = matcher->run;
	Search *search = MemoryContextAlloc(run->context, sizeof(Search));

	*search = (Search){.counts = buffer_create(run),
					   .pairs = buffer_create(run),
					   .characters = buffer_create(run),
					   .lengths = buffer_create(run),
					   .distinct = buffer_create(run),
					   .sightings = buffer_create(run)};
	matcher->extra = search;
}

/* The tokenizer works in the server's encoding, so its output comes back to be respelled. */
static Pointer
fetch_visible_text(Matcher *matcher, Texts *texts)
{
	RunStats *stats = &matcher->run->stats;
	RunStats before = *stats;
	TextResult result;

	text_result_begin(&result, texts);
	while (matcher_next_batch(matcher, texts))
		text_result_add(&result, html_visible_text(matcher_html(matcher), &matcher->batch));

	/* The search will count them. */
	stats->rows = before.rows;
	stats->bytes = before.bytes;
	return DatumGetPointer(text_result_finish(&result));
}

text *
search_prepare_text(Matcher *matcher, text *value)
{
	Texts texts;

	if (!matcher->set->respelled)
		return value;
	if (matcher->options.html)
	{
		texts_from_text(&texts, value);
		value = (text *) fetch_visible_text(matcher, &texts);
	}
	return respell_text(value, TO_KERNELS);
}

ArrayType *
search_prepare_array(Matcher *matcher, ArrayType *array)
{
	Texts texts;

	if (!matcher->set->respelled)
		return array;
	if (matcher->options.html)
	{
		texts_from_array(&texts, array);
		array = (ArrayType *) fetch_visible_text(matcher, &texts);
	}
	return respell_array(array, TO_KERNELS);
}

static void
take_batch(Matcher *matcher, const Packed *batch)
{
	Search *search = matcher->extra;

	search->texts = matcher->options.html && !matcher->set->respelled
						? html_visible_text(matcher_html(matcher), batch)
						: batch;
}

static void
count_matches(Matcher *matcher, uint32 enough)
{
	Search *search = matcher->extra;
	const Packed *texts = search->texts;

	buffer_fill(search->counts, texts->count + 1, 0);
	for (Slice slice = matcher_slices(matcher, texts); matcher_next_slice(matcher, texts, &slice);)
		launch_match_count(matcher->run, slice.pieces, slice, matcher->image, matcher->shape,
						   run_stop_flag(matcher->run), texts->bytes, texts->spans, search->counts,
						   enough);
}

/* Fills the tables of the texts that have at least `least` matches. Returns their slots. */
static uint32
record_pairs(Matcher *matcher, uint32 least)
{
	Search *search = matcher->extra;
	const Packed *texts = search->texts;

	launch_match_room(matcher->run, texts->count, search->counts, matcher->set->distinct, least);

	uint32 slots = scan_sum(matcher->run, search->counts, texts->count);

	if (slots > run_buffer_limit(matcher->run) / sizeof(Pair))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many keywords occur in one batch of texts"),
				errhint("Lower gpuxml.batch_size."));
	if (slots == 0)
		return 0;
	buffer_fill(search->pairs, slots * (sizeof(Pair) / sizeof(uint32)), 0);
	for (Slice slice = matcher_slices(matcher, texts); matcher_next_slice(matcher, texts, &slice);)
		launch_match_record(matcher->run, slice.pieces, slice, matcher->image, matcher->shape,
							run_stop_flag(matcher->run), texts->bytes, texts->spans, search->counts,
							search->pairs);
	return slots;
}

void
search_begin_verdicts(Matcher *matcher, const Packed *batch)
{
	Search *search = matcher->extra;
	uint32 needed = matcher->options.all ? matcher->set->distinct : 1;

	take_batch(matcher, batch);
	count_matches(matcher, needed);
	search->tally = search->counts;
	if (needed > 1 && record_pairs(matcher, needed) > 0)
	{
		search->tally = search->distinct;
		buffer_reserve(search->tally, batch->count * sizeof(uint32));
		launch_match_count_pairs(matcher->run, batch->count, search->counts, search->pairs,
								 search->tally);
	}
	buffer_download(search->tally, 0, batch->count * sizeof(uint32));
	run_flush(matcher->run);
}

const uint32 *
search_verdicts(Matcher *matcher)
{
	const KeywordSet *set = matcher->set;
	Search *search = matcher->extra;
	bool all = matcher->options.all;
	uint32 needed = all ? set->distinct : set->first_empty < 0;
	bool has_null = set->present < set->count;
	Verdict if_found = all && has_null ? VERDICT_NULL : VERDICT_TRUE;
	Verdict if_not = !all && has_null ? VERDICT_NULL : VERDICT_FALSE;
	uint32 *counts = buffer_host(search->tally);
	uint32 n = search->texts->count;

	run_wait(matcher->run);
	for (uint32 i = 0; i < n; i++)
		counts[i] = counts[i] >= needed ? if_found : if_not;
	return counts;
}

static void
locate_pairs(Matcher *matcher, uint32 slots)
{
	Search *search = matcher->extra;
	const Packed *texts = search->texts;
	Run *run = matcher->run;
	bool in_bytes = pg_database_encoding_max_length() == 1 && !matcher->set->respelled;

	if (!in_bytes)
	{
		uint32 blocks = texts->size / CHARACTER_BLOCK + 1;

		buffer_reserve(search->characters, (blocks + 1) * sizeof(uint32));
		launch_match_count_characters(run, blocks, texts->bytes, texts->size, search->characters);
		scan(run, search->characters, blocks, SCAN_SUM);
		launch_match_locate(run, slots, texts->bytes, texts->spans, texts->count,
							search->characters, search->counts, search->pairs);
	}
	if (matcher->set->first_empty >= 0)
	{
		buffer_reserve(search->lengths, texts->count * sizeof(uint32));
		launch_match_lengths(run, texts->count, texts->bytes, texts->spans, search->characters,
							 in_bytes, search->lengths);
		buffer_download(search->lengths, 0, texts->count * sizeof(uint32));
	}
}

static Found
find_pairs(Matcher *matcher, bool with_positions)
{
	Search *search = matcher->extra;

	count_matches(matcher, matcher->set->distinct);

	uint32 slots = record_pairs(matcher, 1);

	if (with_positions)
		locate_pairs(matcher, slots);
	buffer_download(search->counts, 0, (search->texts->count + 1) * sizeof(uint32));
	buffer_download(search->pairs, 0, slots * sizeof(Pair));
	run_wait(matcher->run);
	return (Found){buffer_host(search->counts), buffer_host(search->pairs),
				   buffer_host(search->lengths)};
}

Found
search_pairs(Matcher *matcher, const Packed *batch, bool with_positions)
{
	take_batch(matcher, batch);
	return find_pairs(matcher, with_positions);
}

static uint32
sighting_room(const Search *search)
{
	return MIN_SIGHTINGS + search->texts->size / BYTES_PER_SIGHTING;
}

void
search_begin_lists(Matcher *matcher, const Packed *batch)
{
	Search *search = matcher->extra;

	take_batch(matcher, batch);

	const Packed *texts = search->texts;

	buffer_fill(search->counts, 1, 0);
	buffer_reserve(search->sightings, sighting_room(search) * sizeof(Sighting));
	for (Slice slice = matcher_slices(matcher, texts); matcher_next_slice(matcher, texts, &slice);)
		launch_match_list(matcher->run, slice.pieces, slice, matcher->image, matcher->shape,
						  run_stop_flag(matcher->run), texts->bytes, texts->spans, search->counts,
						  search->sightings, sighting_room(search));
	buffer_download(search->counts, 0, sizeof(uint32));
	run_flush(matcher->run);
}

static uint32 *
reserve_words(Matcher *matcher, Words *words, size_t count)
{
	if (count >= words->room)
	{
		if (words->values != NULL)
			pfree(words->values);
		*words = (Words){0};
		words->values =
			MemoryContextAllocHuge(matcher->run->context, (2 * count + 1) * sizeof(uint32));
		words->room = 2 * count + 1;
	}
	return words->values;
}

/* Where matches are many, the tables that hold each keyword once take less memory. */
static KeywordLists
lists_from_pairs(Matcher *matcher)
{
	Search *search = matcher->extra;
	uint32 texts = search->texts->count;
	Found found = find_pairs(matcher, false);
	uint32 *starts = reserve_words(matcher, &search->starts, texts + 1);
	uint32 *numbers = reserve_words(matcher, &search->numbers, found.tables[texts]);
	uint32 count = 0;

	for (uint32 i = 0; i < texts; i++)
	{
		starts[i] = count;
		for (uint32 slot = found.tables[i]; slot < found.tables[i + 1]; slot++)
			if (found.pairs[slot].keyword != 0)
				numbers[count++] = pair_keyword(matcher, &found.pairs[slot]);
	}
	starts[texts] = count;
	return (KeywordLists){starts, numbers};
}

KeywordLists
search_lists(Matcher *matcher)
{
	Search *search = matcher->extra;
	uint32 texts = search->texts->count;

	run_wait(matcher->run);

	uint32 count = *(const uint32 *) buffer_host(search->counts);

	if (count > sighting_room(search))
		return lists_from_pairs(matcher);
	buffer_download(search->sightings, 0, count * sizeof(Sighting));
	run_wait(matcher->run);

	const Sighting *sightings = buffer_host(search->sightings);
	uint32 *starts = reserve_words(matcher, &search->starts, texts + 1);
	uint32 *numbers = reserve_words(matcher, &search->numbers, count);

	memset(starts, 0, (texts + 1) * sizeof(uint32));
	for (uint32 i = 0; i < count; i++)
	{
		if (sightings[i].text >= texts || sightings[i].keyword >= (uint32) matcher->set->count)
			elog(ERROR, "the device returned an unknown text or keyword");
		starts[sightings[i].text]++;
	}
	for (uint32 i = 0; i < texts; i++)
		starts[i + 1] += starts[i];
	for (uint32 i = 0; i < count; i++)
		numbers[--starts[sightings[i].text]] = sightings[i].keyword;
	return (KeywordLists){starts, numbers};
}
