/* Launches the search for names that no column takes, and judges those that it finds. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/varlena.h"

#include "format/xml/unused.h"
#include "launch/xml/unknown.h"

/* The table in which kernels report names starts this small, and grows by this factor. */
#define FIRST_SLOTS 256
#define SLOTS_GROWTH 16

/* Names shorter than these, such as "lat" and "alt", are too easily one edit apart, or two. */
#define LENGTH_FOR_ONE_EDIT 4
#define LENGTH_FOR_TWO_EDITS 10

typedef struct NearMiss
{
	char *name;    /* or NULL */
	char *context; /* where it first stands */
} NearMiss;

struct UnusedNames
{
	MemoryContext context;
	Unknown *unknown;
	const XmlProgram *program;
	NearMiss *near_misses; /* by column */
	uint32 *known;         /* see KNOWN_NAME_SLOTS */
	uint32 known_count;
};

struct UnusedSearch
{
	UnusedNames *names;
	Selector *selector;
	bool *has_strays; /* by table */
	DeviceBuffer *known;
	uint32 known_count; /* in that buffer; NONE before the first upload */
	DeviceBuffer *found;
	uint32 slots;
	MemoryContext work;
};

UnusedNames *
unused_create(Unknown *unknown, const XmlProgram *program)
{
	UnusedNames *names = palloc(sizeof(UnusedNames));

	*names = (UnusedNames){.context = CurrentMemoryContext, .unknown = unknown, .program = program};
	if (unknown->action != UNKNOWN_IGNORE)
	{
		names->near_misses = palloc0(program->column_count * sizeof(NearMiss));
		names->known = palloc0(KNOWN_NAME_SLOTS * sizeof(uint32));
	}
	return names;
}

UnusedSearch *
unused_search_create(UnusedNames *names, Selector *selector)
{
	if (names->unknown->action == UNKNOWN_IGNORE)
		return NULL;

	Run *run = selector->scanner->run;
	UnusedSearch *search = palloc(sizeof(UnusedSearch));

	*search = (UnusedSearch){
		.names = names,
		.selector = selector,
		.has_strays = palloc0(names->program->layout.table_count * sizeof(bool)),
		.known = buffer_create(run),
		.known_count = NONE,
		.found = buffer_create(run),
		.slots = FIRST_SLOTS,
		.work = AllocSetContextCreate(run->context, "gpuxml unused names", ALLOCSET_SMALL_SIZES),
	};
	return search;
}

/* select.cl passes over the rows of a table that has no columns for it. */
bool
unused_are_expected(const UnusedSearch *search, uint32 table)
{
	return search->has_strays[table] || !search->names->program->tables[table].has_buckets;
}

void
unused_queue(UnusedSearch *search)
{
	const Selector *selector = search->selector;
	Scanner *s = selector->scanner;

	search->has_strays[selector->selection.table] = true;
	if (search->known_count != search->names->known_count)
		buffer_set(search->known, search->names->known, KNOWN_NAME_SLOTS * sizeof(uint32));
	search->known_count = search->names->known_count;
	buffer_fill(search->found, FOUND_WORDS + (size_t) search->slots, NONE);
	launch_xml_find_unknown(s->run, selector->rows, TREE_ARGUMENTS(s), s->rows, s->sums,
							selector->selection, search->known, search->found, search->slots - 1);
}

static int
compare_offsets(const void *a, const void *b)
{
	return *(const uint32 *) a < *(const uint32 *) b ? -1
													 : *(const uint32 *) a > *(const uint32 *) b;
}

/* Where each name that was found first stands, in ascending order. */
static uint32 *
fetch_offsets(UnusedSearch *search, uint32 *count)
{
	size_t size = search->slots * sizeof(uint32);
	uint32 *offsets = MemoryContextAllocHuge(CurrentMemoryContext, size);

	buffer_get(search->found, FOUND_WORDS * sizeof(uint32), size, offsets);
	*count = 0;
	for (uint32 i = 0; i < search->slots; i++)
		if (offsets[i] != NONE)
			offsets[(*count)++] = offsets[i];
	qsort(offsets, *count, sizeof(uint32), compare_offsets);
	return offsets;
}

/* A name as columns are matched with it: without its prefix, case, "_", "-" and ".". */
static char *
folded(const char *name)
{
	const char *colon = strchr(name, ':');
	char *result = pstrdup(colon != NULL ? colon + 1 : name);
	char *out = result;

	for (const char *at = result; *at != '\0'; at++)
		if (!NAME_IGNORES(*at))
			*out++ = (char) NAME_FOLD(*at);
	*out = '\0';
	return result;
}

/* As "line1" and "line2" do, which are not slips for each other. */
static bool
differ_only_in_digits(const char *a, const char *b)
{
	for (;; a++, b++)
	{
		a += strspn(a, "0123456789");
		b += strspn(b, "0123456789");
		if (*a != *b || *a == '\0')
			return *a == *b;
	}
}

static bool
differ_by_a_swap(const char *a, const char *b)
{
	while (*a != '\0' && *a == *b)
	{
		a++;
		b++;
	}
	return *a != '\0' && *b != '\0' && a[0] == b[1] && a[1] == b[0] && strcmp(a + 2, b + 2) == 0;
}

/* Both names are folded. */
static bool
is_near_miss(const char *a, const char *b)
{
	int a_length = (int) strlen(a);
	int b_length = (int) strlen(b);
	int edits = (Max(a_length, b_length) >= LENGTH_FOR_ONE_EDIT) +
				(Max(a_length, b_length) >= LENGTH_FOR_TWO_EDITS);

	if (edits == 0 || differ_only_in_digits(a, b))
		return false;
	return differ_by_a_swap(a, b) ||
		   varstr_levenshtein_less_equal(a, a_length, b, b_length, 1, 1, 1, edits, true) <= edits;
}

static bool
lacks_its_name(const XmlColumn *column)
{
	return column->source == FROM_NAME && !column->has_matched;
}

static void
note_near_misses(UnusedNames *names, uint32 table, Window *window, uint32 offset)
{
	const XmlRowSet *rows = &names->program->tables[table];
	bool is_element = window->text[offset] == '<';
	char *name = quotable_name(window, offset + is_element);
	char *plain = folded(name);

	for (uint32 i = rows->columns; i < rows->columns + rows->column_count; i++)
	{
		if (!lacks_its_name(&names->program->columns[i]) || names->near_misses[i].name != NULL)
			continue;

		char *column = folded(names->program->labels[i].column);

		if (is_near_miss(column, plain))
		{
			Location where = window_locate(window, offset);
			MemoryContext caller = MemoryContextSwitchTo(names->context);

			names->near_misses[i] = (NearMiss){psprintf("%s%s", is_element ? "" : "@", name),
											   psprintf("XML %s", location_text(&where))};
			MemoryContextSwitchTo(caller);
		}
		pfree(column);
	}
	pfree(plain);
	pfree(name);
}

/* The table stays half empty. Names past that are reported again in each batch. */
static void
remember(UnusedNames *names, uint32 table, const char *member, size_t size)
{
	uint32 hash = table;

	if (names->known_count == KNOWN_NAME_SLOTS / 2)
		return;
	for (size_t i = 0; i < size; i++)
		hash = HASH_BYTE(hash, (uint8) member[i]);

	uint32 at = NAME_SLOT(hash);

	while (names->known[at % KNOWN_NAME_SLOTS] != 0)
		at++;
	names->known[at % KNOWN_NAME_SLOTS] = hash | 1;
	names->known_count++;
}

/* The member is well-formed, so one of these bytes ends its name. */
static size_t
member_size(const char *member)
{
	size_t size = 1;

	while ((uint8) member[size] > ' ' && strchr("=/>", member[size]) == NULL)
		size++;
	return size;
}

static void
note_member(UnusedNames *names, uint32 table, Window *window, uint32 offset)
{
	const char *member = window->text + offset;
	size_t size = member_size(member);
	char *shown =
		*member == '<' ? pnstrdup(member + 1, size - 1) : psprintf("@%.*s", (int) size, member);

	CHECK_FOR_INTERRUPTS();
	remember(names, table, member, size);
	unknown_note(names->unknown, shown, strlen(shown));
	note_near_misses(names, table, window, offset);
	pfree(shown);
}

static Problem
refuse_member(Window *window, uint32 offset)
{
	const char *member = window->text + offset;
	bool is_element = *member == '<';
	Problem problem = unknown_problem(is_element ? "element" : "attribute", member + is_element,
									  member_size(member) - is_element);

	problem.offset = offset;
	problem.where = window_locate(window, offset);
	return problem;
}

uint32
unused_finish(UnusedSearch *search, Problem *problem)
{
	const Selector *selector = search->selector;
	Window *window = selector->scanner->window;
	bool refuses = search->names->unknown->action == UNKNOWN_ERROR;
	uint32 found[FOUND_WORDS];
	uint32 count;

	for (;;)
	{
		buffer_get(search->found, 0, sizeof(found), found);
		if (found[FOUND_OVERFLOW] == NONE)
			break;

		/* Names that were made to share one hash would overflow a table of any size. */
		if (search->slots > window->end)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("too many names that no column takes"),
					errhint("Set the option \"unknown\" to \"ignore\"."));
		search->slots *= SLOTS_GROWTH;
		unused_queue(search);
	}

	/* The selection may have shrunk since the search was queued. */
	if (found[FOUND_ROW] >= selector->rows)
		return selector->rows;

	MemoryContext caller = MemoryContextSwitchTo(search->work);
	const uint32 *offsets = fetch_offsets(search, &count);
	uint32 first = offsets[0];

	for (uint32 i = 0; i < count && !refuses; i++)
		note_member(search->names, selector->selection.table, window, offsets[i]);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(search->work);
	if (!refuses)
		return selector->rows;
	*problem = refuse_member(window, first);
	return found[FOUND_ROW];
}

void
unused_find_near_miss(const UnusedNames *names, Problem *problem)
{
	const XmlProgram *program = names->program;

	for (uint32 i = 0; i < program->column_count && names->near_misses != NULL; i++)
	{
		const NearMiss *miss = &names->near_misses[i];

		if (miss->name == NULL || !lacks_its_name(&program->columns[i]))
			continue;
		*problem = problem_make(
			ERRCODE_UNDEFINED_COLUMN,
			psprintf("column \"%s\" matched nothing, and no column takes \"%s\"",
					 program->labels[i].column, miss->name),
			psprintf("Give the column the path \"%s\". If the two are unrelated, set the option "
					 "\"unknown\" to \"ignore\".",
					 miss->name));
		problem->context = miss->context;
		return;
	}
}

void
unused_report(UnusedNames *names)
{
	unknown_report(names->unknown);
}
