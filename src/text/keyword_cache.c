/* The keyword sets that a backend keeps, and their copies on devices. */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/compat.h"
#include "text/keywords.h"

/* Sets that nothing uses stay within both bounds, but the latest stays whatever its size. */
#define MAX_IDLE_SETS 32
#define MAX_IDLE_BYTES ((size_t) 64 * 1024 * 1024)

typedef struct DeviceCopy
{
	Run *run; /* only there to own the buffer */
	DeviceBuffer *buffer;
	bool is_complete;
} DeviceCopy;

static dlist_head sets = DLIST_STATIC_INIT(sets); /* the most recently pinned first */

static void
evict_idle_sets(void)
{
	dlist_mutable_iter iterator;
	size_t bytes = 0;
	int count = 0;

	dlist_foreach_modify (iterator, &sets)
	{
		KeywordSet *set = dlist_container(KeywordSet, link, iterator.cur);

		if (set->pins > 0)
			continue;
		bytes += set->image_size + ARR_SIZE(set->array);
		if (++count > 1 && (count > MAX_IDLE_SETS || bytes > MAX_IDLE_BYTES))
		{
			dlist_delete(&set->link);
			MemoryContextDelete(set->context);
		}
	}
}

static KeywordSet *
find_set(const ArrayType *array, bool ignore_case, bool respelled)
{
	dlist_iter iterator;

	dlist_foreach (iterator, &sets)
	{
		KeywordSet *set = dlist_container(KeywordSet, link, iterator.cur);

		if (set->ignore_case == ignore_case && set->respelled == respelled &&
			ARR_SIZE(set->array) == ARR_SIZE(array) &&
			memcmp(set->array, array, ARR_SIZE(array)) == 0)
			return set;
	}
	return NULL;
}

/* The set's context is the caller's child until it is complete, so an error leaves nothing. */
static KeywordSet *
add_set(const ArrayType *array, bool ignore_case, bool respelled)
{
	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));

	if (count > MAX_KEYWORDS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("%d keywords are more than the maximum of %d", count, MAX_KEYWORDS));

	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml keyword set", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	KeywordSet *set = palloc(sizeof(KeywordSet));

	*set = (KeywordSet){.array = memcpy(palloc(ARR_SIZE(array)), array, ARR_SIZE(array)),
						.ignore_case = ignore_case,
						.respelled = respelled,
						.count = count,
						.context = context};
	keywords_compile(set);
	MemoryContextSwitchTo(caller);
	MemoryContextSetParent(context, TopMemoryContext);
	dlist_push_head(&sets, &set->link);
	return set;
}

KeywordSet *
keywords_pin(Datum datum, bool ignore_case, bool respelled)
{
	keywords_check_size(datum);

	ArrayType *array = DatumGetArrayTypeP(datum);
	KeywordSet *set = find_set(array, ignore_case, respelled);

	if (set == NULL)
		set = add_set(array, ignore_case, respelled);
	dlist_move_head(&sets, &set->link);
	set->pins++;
	return set;
}

/* Device memory is rationed, so an idle set holds none. This also runs during an abort. */
void
keywords_unpin(KeywordSet *set)
{
	ListCell *cell;

	if (--set->pins > 0)
		return;
	foreach (cell, set->copies)
		run_end(((DeviceCopy *) lfirst(cell))->run);
	list_free(set->copies);
	set->copies = NIL;
	evict_idle_sets();
}

DeviceBuffer *
keywords_on_device(KeywordSet *set, Device *device)
{
	DeviceCopy *copy = NULL;
	ListCell *cell;

	foreach (cell, set->copies)
		if (((DeviceCopy *) lfirst(cell))->run->device == device)
			copy = lfirst(cell);
	if (copy == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(set->context);
		Run *run = run_begin(device);

		copy = MemoryContextAlloc(run->context, sizeof(DeviceCopy));
		*copy = (DeviceCopy){.run = run, .buffer = buffer_create(run)};
		set->copies = lappend(set->copies, copy);
		MemoryContextSwitchTo(caller);
	}
	if (!copy->is_complete)
	{
		buffer_set(copy->buffer, set->image, set->image_size);
		run_wait(copy->run);
		copy->is_complete = true;
	}
	return copy->buffer;
}
