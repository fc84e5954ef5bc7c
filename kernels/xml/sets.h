/*
 * Compares two large node sets without trying every pair. The right one is summed up: for an order
 * by its least and greatest number, for "!=" by one value and whether all are that one, and for "="
 * in a hash table. Each value on the left then takes one look.
 */
#ifndef KERNELS_XML_SETS_H
#define KERNELS_XML_SETS_H

#include "kernels/xml/doubt.h"

/* With fewer values than this on the left, trying the pairs is as quick. */
#define SMALL_SET 8

typedef struct SetSummary
{
	u32 count;
	Number least;
	Number greatest;
	u32 first;         /* an item, or NONE */
	bool varies;       /* some value differs from that of `first` */
	GLOBAL u32 *slots; /* pairs of a hash and an item, which is NONE in a free slot */
	u32 slot_count;
} SetSummary;

INLINE u32
number_outcome(Number a, Number b)
{
	if (a.sign == NOT_A_NUMBER || b.sign == NOT_A_NUMBER)
		return OUTCOME_UNORDERED;

	i32 order = compare_numbers(a, b);

	return order < 0 ? OUTCOME_LESS : order > 0 ? OUTCOME_GREATER : OUTCOME_EQUAL;
}

/*
 * Takes a table from the pool, whose first word counts those that this launch has taken. Sets that
 * do not overlap always find room.
 */
INLINE bool
take_slots(const Tree *t, SetSummary *set)
{
	u32 used = ATOMIC_ADD(t->pool, 0);
	u32 seen;

	set->slot_count = 2 * set->count;
	for (;; used = seen)
	{
		if (set->slot_count > (t->pool_size - used) / 2)
			return false;
		if ((seen = ATOMIC_CAS(t->pool, used, used + 2 * set->slot_count)) == used)
			break;
	}
	set->slots = t->pool + 1 + used;
	for (u32 i = 0; i < set->slot_count; i++)
		set->slots[2 * i + 1] = NONE;
	return true;
}

/* Whether the table has an item's value. If not, it may add it. */
INLINE bool
look_up(const Tree *t, SetSummary *set, u32 item, bool adds)
{
	Cursor value = value_of(t, item);
	u32 hash = 0;
	u32 byte;

	if (set->slot_count == 0)
		return false;
	for (Cursor rest = value; (byte = next_byte(&rest)) != TEXT_END;)
		hash = HASH_BYTE(hash, byte);

	u32 at = NAME_SLOT(hash) % set->slot_count;

	for (u32 tries = 0; tries < set->slot_count && !IS_STOPPED(t->stop); tries++)
	{
		GLOBAL u32 *slot = &set->slots[2 * at];

		if (slot[1] == NONE)
		{
			slot[0] = hash;
			slot[1] = adds ? item : NONE;
			break;
		}
		if (slot[0] == hash && same_text(value, value_of(t, slot[1])))
			return true;
		at = at + 1 < set->slot_count ? at + 1 : 0;
	}
	return false;
}

/* Adds an item of the right set to the summary, or returns whether one on the left has a pair. */
INLINE bool
meet_summary(const Tree *t, GLOBAL const XmlInstruction *instruction, SetSummary *set, u32 item,
			 bool adds)
{
	if (instruction->operation == OPERATION_COMPARE_NUMBERS)
	{
		Number number = read_number(value_of(t, item));
		u32 to_least = number_outcome(number, set->least);
		u32 to_greatest = number_outcome(number, set->greatest);

		if (adds && (set->least.sign == NOT_A_NUMBER || to_least == OUTCOME_LESS))
			set->least = number;
		if (adds && (set->greatest.sign == NOT_A_NUMBER || to_greatest == OUTCOME_GREATER))
			set->greatest = number;
		return (instruction->outcomes & (to_least | to_greatest)) != 0;
	}
	if (instruction->outcomes == OUTCOME_EQUAL)
		return look_up(t, set, item, adds);

	bool differs = set->varies ||
				   (set->first != NONE && !same_text(value_of(t, item), value_of(t, set->first)));

	if (adds)
	{
		set->first = MIN(set->first, item);
		set->varies = differs;
	}
	return differs;
}

/*
 * Finds whether a comparison of two paths holds. Returns false, with no result, if the pool is used
 * up. Values that are in doubt are left out, so a pair that is found is certain.
 */
OUTLINE bool
compare_sets(const Tree *t, GLOBAL const XmlInstruction *instruction, u32 context, bool *holds,
			 bool *doubt)
{
	enum
	{
		COUNTING,
		SUMMING_UP,
		SEARCHING
	};
	SetSummary set = {0, {0, 0, NOT_A_NUMBER}, {0, 0, NOT_A_NUMBER}, NONE, false, NULL, 0};
	bool hashes =
		instruction->operation == OPERATION_COMPARE_TEXT && instruction->outcomes == OUTCOME_EQUAL;

	for (u32 pass = hashes ? COUNTING : SUMMING_UP; pass <= SEARCHING; pass++)
	{
		XmlPath path = instruction->operands[pass != SEARCHING].path;
		Matches matches;
		u32 item;

		if (pass == SUMMING_UP && hashes && !take_slots(t, &set))
			return false;
		matches_begin(&matches, path, context);
		while ((item = next_match(t, &matches)) != NONE)
		{
			if (pass == COUNTING)
				set.count++;
			else if (rely_on_value(t, item, context))
				*doubt = true;
			else if (meet_summary(t, instruction, &set, item, pass == SUMMING_UP) &&
					 pass == SEARCHING)
			{
				*doubt = false;
				return *holds = true;
			}
		}
	}
	for (u32 side = 0; side < 2; side++)
		*doubt |= rely_on(t, instruction->operands[side].path, context, false);
	*holds = false;
	return true;
}

#endif
