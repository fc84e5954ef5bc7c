/*
 * Counts by path. Every work-item meets the same few paths, so each counts in a small table of its
 * own, and adds that to the window's table only when it is full or the work is done.
 */
#ifndef KERNELS_SURVEY_TALLY_H
#define KERNELS_SURVEY_TALLY_H

#include "kernels/lib/crowded.h"
#include "kernels/survey/names.h"
#include "kernels/survey/path_types.h"

#define TALLIES (GPU_SHAPE ? 16u : 512u)

/* An element takes up to three: its own, its field's and its parent's. */
#define MOST_TALLIES (GPU_SHAPE ? 13u : 256u)

/* A table in which a key is not found within this many slots counts as full. */
#define MAX_PROBES 64

typedef struct Tally
{
	u32 slot; /* NONE if the window's table is full */
	u32 count;
	u32 most;
	u32 seen;
	u32 largest;
	u32 first;
	u32 parent; /* the latest, and how many it has had */
	u32 siblings;
} Tally;

typedef struct Tallies
{
	u64 keys[TALLIES];
	Tally tallies[TALLIES];
	GLOBAL const XmlNode *nodes;
	GLOBAL PathSlot *paths;
	GLOBAL SiblingSlot *siblings;
	GLOBAL SurveyStatus *status;
	u32 path_mask;
	u32 sibling_mask;
	u32 max_depth;
	u32 body;
	u32 used;
	u32 since; /* the tallies hold all the nodes from this one up to `now` */
	u32 now;
} Tallies;

/*
 * Whether a slot has a key, or now gets it. OpenCL 1.2 swaps only 32 bits at once. If two keys
 * with one first half race, whichever sets the second half owns the slot, and the other moves on.
 */
INLINE bool
take_slot(GLOBAL u32 *key, u32 low, u32 high, bool *is_new)
{
	u32 found = crowded_claim(&key[0], low);

	if (found != 0 && found != low)
		return false;
	found = crowded_claim(&key[1], high);
	*is_new = found == 0;
	return found == 0 || found == high;
}

OUTLINE void
share_siblings(Tallies *t, const Tally *tally)
{
	u32 start = (u32) hash_mix(tally->parent, (u64) tally->slot << 32);
	bool is_new;

	for (u32 i = 0; i < MAX_PROBES; i++)
	{
		GLOBAL SiblingSlot *slot = &t->siblings[(start + i) & t->sibling_mask];

		if (take_slot(slot->key, tally->parent + 1, tally->slot + 1, &is_new))
		{
			ATOMIC_ADD(&slot->count, tally->siblings);
			return;
		}
	}
	ATOMIC_OR(&t->status->siblings_full, 1);
}

/* Below the depth limit one path can lie within itself, so its parents take turns. */
INLINE void
leave_parent(Tallies *t, Tally *tally)
{
	if (tally->parent == NONE || tally->slot == NONE)
		return;

	GLOBAL const XmlNode *parent = &t->nodes[tally->parent];

	if (LIKELY(tally->parent >= t->since && parent->end <= t->now && parent->close != NONE &&
			   parent->begin >= t->body && parent->depth < t->max_depth))
		tally->most = MAX(tally->most, tally->siblings);
	else
		share_siblings(t, tally);
}

INLINE void
tally_count(Tallies *t, Tally *tally, u32 parent)
{
	tally->count++;
	if (parent != tally->parent)
	{
		leave_parent(t, tally);
		tally->parent = parent;
		tally->siblings = 0;
	}
	tally->siblings++;
}

OUTLINE void
tallies_flush(Tallies *t)
{
	for (u32 i = 0; i < TALLIES; i++)
	{
		Tally *tally = &t->tallies[i];

		if (t->keys[i] != 0 && tally->slot != NONE)
		{
			GLOBAL PathSlot *slot = &t->paths[tally->slot];

			leave_parent(t, tally);
			ATOMIC_ADD(&slot->count, tally->count);
			crowded_or(&slot->seen, tally->seen);
			crowded_max(&slot->first, ~tally->first);
			if (tally->most > 1)
				crowded_max(&slot->most, tally->most);
			crowded_max(&slot->largest, tally->largest);
		}
		t->keys[i] = 0;
	}
	t->used = 0;
	t->since = t->now + 1;
}

/* A path, as the first work-item to meet it describes it. */
typedef struct Sighting
{
	u64 key;
	u64 parent;
	u64 name;
	u32 kind;
	u32 depth;
	u32 item;
} Sighting;

OUTLINE u32
find_path(Tallies *t, Sighting path)
{
	bool is_new;

	for (u32 i = 0; i < MAX_PROBES; i++)
	{
		u32 number = ((u32) (path.key >> 8) + i) & t->path_mask;
		GLOBAL PathSlot *slot = &t->paths[number];

		if (!take_slot(slot->key, (u32) path.key, (u32) (path.key >> 32), &is_new))
			continue;
		if (is_new)
		{
			slot->parent = path.parent;
			slot->name = path.name;
			slot->kind = path.kind;
			slot->depth = path.depth;
		}
		return number;
	}
	ATOMIC_OR(&t->status->paths_full, 1);
	return NONE;
}

/* Tallies that were returned before stay valid until the next tallies_make_room(). */
INLINE Tally *
tally_for(Tallies *t, Sighting path)
{
	u32 i = (u32) (path.key >> 40) % TALLIES;

	while (UNLIKELY(t->keys[i] != path.key && t->keys[i] != 0))
		i = (i + 1) % TALLIES;
	if (UNLIKELY(t->keys[i] == 0))
	{
		Tally fresh = {find_path(t, path), 0, 0, 0, 0, path.item, NONE, 0};

		t->keys[i] = path.key;
		t->tallies[i] = fresh;
		t->used++;
	}
	return &t->tallies[i];
}

INLINE void
tallies_make_room(Tallies *t)
{
	if (UNLIKELY(t->used >= MOST_TALLIES))
		tallies_flush(t);
}

#endif
