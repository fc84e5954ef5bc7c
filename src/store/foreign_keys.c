/* Lists the distinct foreign keys of a load's rows. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "store/compat.h"
#include "store/foreign_keys.h"
#include "store/key_list.h"

/* Past this, the keys seen so far are forgotten. That costs only a second lookup of some. */
#define MAX_SEEN_BYTES (32 * 1024 * 1024)

/* Most keys are small integers, and a bit for each stays in the processor's cache. */
#define SMALL_KEY_LIMIT (1 << 22)

/* A key's stored bytes. Keys that are equal but spelt differently are just looked up twice. */
typedef struct KeyImage
{
	union
	{
		uint64 word; /* the bytes themselves, if they fit */
		const char *bytes;
	};
	uint32 size;
	uint32 hash;
} KeyImage;

typedef struct SeenKey
{
	KeyImage image;
	char status;
} SeenKey;

static inline bool
is_same_image(KeyImage a, KeyImage b)
{
	return a.hash == b.hash && a.size == b.size &&
		   (a.size <= sizeof(a.word) ? a.word == b.word : memcmp(a.bytes, b.bytes, a.size) == 0);
}

#define SH_PREFIX seen_keys
#define SH_ELEMENT_TYPE SeenKey
#define SH_KEY_TYPE KeyImage
#define SH_KEY image
#define SH_HASH_KEY(table, key) ((key).hash)
#define SH_EQUAL(table, a, b) is_same_image(a, b)
#define SH_SCOPE static inline pg_attribute_unused()
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct ForeignKeys
{
	List *lists;
	uint64 position;
	MemoryContext seen_context;
	StringInfoData image;
};

ForeignKeys *
foreign_keys_begin(void)
{
	ForeignKeys *keys = palloc0(sizeof(ForeignKeys));

	keys->seen_context =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml seen keys", ALLOCSET_DEFAULT_SIZES);
	initStringInfo(&keys->image);
	return keys;
}

static bool
fires_after_row(const Trigger *trigger)
{
	char in_this_role = SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA
							? TRIGGER_FIRES_ON_REPLICA
							: TRIGGER_FIRES_ON_ORIGIN;

	return TRIGGER_TYPE_MATCHES(trigger->tgtype, TRIGGER_TYPE_ROW, TRIGGER_TYPE_AFTER,
								TRIGGER_TYPE_INSERT) &&
		   (trigger->tgenabled == in_this_role || trigger->tgenabled == TRIGGER_FIRES_ALWAYS);
}

bool
has_after_row_trigger(const ResultRelInfo *info)
{
	const TriggerDesc *triggers = info->ri_TrigDesc;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
		if (fires_after_row(&triggers->triggers[i]))
			return true;
	return false;
}

/* It would fire between the checks, and may add referenced rows or delete referencing ones. */
static bool
has_users_trigger(const TriggerDesc *triggers)
{
	for (int i = 0; i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (fires_after_row(trigger) && trigger->tgfoid != F_RI_FKEY_CHECK_INS &&
			trigger->tgfoid != F_UNIQUE_KEY_RECHECK)
			return true;
	}
	return false;
}

static HeapTuple
read_constraint(Oid constraint)
{
	HeapTuple tuple = SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(constraint));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for constraint %u", constraint);
	return tuple;
}

static Oid
topmost_constraint(Form_pg_constraint constraint)
{
	while (OidIsValid(constraint->conparentid))
		constraint = (Form_pg_constraint) GETSTRUCT(read_constraint(constraint->conparentid));
	return constraint->oid;
}

/* NULL if a column's values cannot be passed in an array and unnested again. */
static TupleDesc
describe_keys(const KeyReference *reference, int count)
{
	static const Oid origin_types[ORIGIN_COLUMNS] = {INT8OID, TIDOID, INT4OID};
	TupleDesc desc = CreateTemplateTupleDesc(count + ORIGIN_COLUMNS);

	for (int i = 0; i < count; i++)
	{
		Oid type =
			getBaseType(TupleDescAttr(reference->rel->rd_att, reference->columns[i] - 1)->atttypid);

		if (!OidIsValid(get_array_type(type)) || type_is_rowtype(type))
			return NULL;
		TupleDescInitEntry(desc, i + 1, NULL, type, -1, 0);
	}
	for (int i = 0; i < ORIGIN_COLUMNS; i++)
		TupleDescInitEntry(desc, count + i + 1, NULL, origin_types[i], -1, 0);
	return desc;
}

/* Fills in the reference's columns, and returns its constraint's list or NULL. */
static KeyList *
find_list(ForeignKeys *keys, KeyReference *reference)
{
	HeapTuple tuple = read_constraint(reference->trigger->tgconstraint);
	Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(tuple);
	KeyList list = {.constraint = topmost_constraint(constraint),
					.referenced_table = constraint->confrelid,
					.is_match_full = constraint->confmatchtype == FKCONSTR_MATCH_FULL};
	ListCell *cell;

	READ_FOREIGN_KEY(tuple, &list.column_count, reference->columns, list.referenced_columns,
					 list.operators);
	foreach (cell, keys->lists)
		if (((KeyList *) lfirst(cell))->constraint == list.constraint)
			return lfirst(cell);
	list.desc = describe_keys(reference, list.column_count);
	if (list.desc == NULL || CONSTRAINT_HAS_PERIOD(constraint))
		return NULL;
	list.keys = tuplestore_begin_heap(false, false, work_mem);
	keys->lists = lappend(keys->lists, memcpy(palloc(sizeof(list)), &list, sizeof(list)));
	return llast(keys->lists);
}

/*
 * Whether a deferrable constraint is deferred just now is known only to the trigger queue. And one
 * row could not stand for all with its key there, since it might be deleted before the commit.
 */
static const char *
needs_events(const ResultRelInfo *info, const Trigger *trigger)
{
	if (trigger->tgdeferrable)
		return "a deferrable foreign key is checked for each row";
	if (has_users_trigger(info->ri_TrigDesc))
		return "foreign keys are checked for each row, in turn with its AFTER row triggers";
	if (info->ri_RelationDesc->rd_tableam != GetHeapamTableAmRoutine())
		return "its access method is not heap";
	return NULL;
}

static const char *
take_over(ForeignKeys *keys, ResultRelInfo *info, Trigger *trigger, List **references)
{
	const char *reason = needs_events(info, trigger);

	if (reason != NULL)
		return reason;

	KeyReference *reference = palloc(sizeof(KeyReference));

	*reference = (KeyReference){.rel = info->ri_RelationDesc, .trigger = trigger};
	if ((reference->list = find_list(keys, reference)) == NULL)
		return "a foreign key over an array, a row or a period is checked for each row";
	reference->number = list_length(reference->list->references);
	reference->list->references = lappend(reference->list->references, reference);
	*references = lappend(*references, reference);
	trigger->tgenabled = TRIGGER_DISABLED;
	return NULL;
}

List *
foreign_keys_take_over(ForeignKeys *keys, ResultRelInfo *info, const char **reason)
{
	TriggerDesc *triggers = info->ri_TrigDesc;
	List *references = NIL;

	/* The executor has its own copy of the triggers, so no other statement is affected. */
	Assert(triggers == NULL || triggers != info->ri_RelationDesc->trigdesc);
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		Trigger *trigger = &triggers->triggers[i];

		if (trigger->tgfoid != F_RI_FKEY_CHECK_INS || !fires_after_row(trigger))
			continue;

		const char *refusal = take_over(keys, info, trigger, &references);

		*reason = refusal != NULL ? refusal : *reason;
	}
	return references;
}

static inline uint32
hash_word(uint64 word)
{
	return murmurhash32((uint32) word ^ murmurhash32((uint32) (word >> 32)));
}

static inline bool
is_one_word(const KeyList *list)
{
	return list->column_count == 1 && TupleDescAttr(list->desc, 0)->attbyval;
}

/* A long image lasts until the next call. Varlenas keep their headers, which part the columns. */
static inline KeyImage
make_image(ForeignKeys *keys, const KeyList *list, const Datum *values)
{
	StringInfo bytes = &keys->image;
	uint64 word = 0;

	if (is_one_word(list))
		return (KeyImage){.word = values[0], .size = sizeof(word), .hash = hash_word(values[0])};
	resetStringInfo(bytes);
	for (int i = 0; i < list->column_count; i++)
	{
		Form_pg_attribute column = TupleDescAttr(list->desc, i);
		const char *value = column->attbyval ? (char *) &values[i] : DatumGetPointer(values[i]);

		appendBinaryStringInfoNT(bytes, value,
								 (int) att_addlength_pointer(0, column->attlen, value));
	}
	if (bytes->len > (int) sizeof(word))
		return (KeyImage){.bytes = bytes->data,
						  .size = bytes->len,
						  .hash = hash_bytes((unsigned char *) bytes->data, bytes->len)};
	memcpy(&word, bytes->data, bytes->len);
	return (KeyImage){.word = word, .size = bytes->len, .hash = hash_word(word)};
}

static void
forget_seen_keys(ForeignKeys *keys)
{
	ListCell *cell;

	foreach (cell, keys->lists)
		((KeyList *) lfirst(cell))->seen = NULL;
	MemoryContextReset(keys->seen_context);
}

static bool
is_new_image(ForeignKeys *keys, KeyList *list, const Datum *values)
{
	KeyImage image = make_image(keys, list, values);
	bool found;

	if (list->seen == NULL)
		list->seen = seen_keys_create(keys->seen_context, 256, NULL);

	SeenKey *entry = seen_keys_insert(list->seen, image, &found);

	if (found)
		return false;
	if (image.size > sizeof(image.word))
		entry->image.bytes =
			memcpy(MemoryContextAlloc(keys->seen_context, image.size), image.bytes, image.size);
	if (MemoryContextMemAllocated(keys->seen_context, false) > MAX_SEEN_BYTES)
		forget_seen_keys(keys);
	return true;
}

static inline bool
is_new_key(ForeignKeys *keys, KeyList *list, const Datum *values)
{
	if (!is_one_word(list) || values[0] >= SMALL_KEY_LIMIT)
		return is_new_image(keys, list, values);
	if (bms_is_member((int) values[0], list->seen_small))
		return false;
	list->seen_small = bms_add_member(list->seen_small, (int) values[0]);
	return true;
}

static void
add_key(ForeignKeys *keys, const KeyReference *reference, HeapTuple row)
{
	KeyList *list = reference->list;
	int count = list->column_count;
	Datum values[INDEX_MAX_KEYS + ORIGIN_COLUMNS];
	bool nulls[INDEX_MAX_KEYS + ORIGIN_COLUMNS];
	int null_count = 0;

	for (int i = 0; i < count; i++)
	{
		values[i] = heap_getattr(row, reference->columns[i], reference->rel->rd_att, &nulls[i]);
		null_count += nulls[i];
	}

	/* A NULL excuses a key. Under MATCH FULL only all NULLs do, and any other is an error to be. */
	if (null_count == count || (null_count > 0 && !list->is_match_full) ||
		(null_count == 0 && !is_new_key(keys, list, values)))
		return;
	values[count] = Int64GetDatum(keys->position++);
	values[count + 1] = PointerGetDatum(&row->t_self);
	values[count + 2] = Int32GetDatum(reference->number);
	memset(nulls + count, false, ORIGIN_COLUMNS);
	tuplestore_putvalues(list->keys, list->desc, values, nulls);
}

void
foreign_keys_add(ForeignKeys *keys, List *references, HeapTuple row)
{
	ListCell *cell;

	Assert(ItemPointerIsValid(&row->t_self));
	foreach (cell, references)
		add_key(keys, lfirst(cell), row);
}

void
foreign_keys_check(ForeignKeys *keys)
{
	ListCell *cell;

	forget_seen_keys(keys);
	key_lists_check(keys->lists);
	foreach (cell, keys->lists)
		tuplestore_end(((KeyList *) lfirst(cell))->keys);
	keys->lists = NIL;
}
