/* What the kernels that survey XML share with the backend. */
#ifndef KERNELS_SURVEY_PATH_TYPES_H
#define KERNELS_SURVEY_PATH_TYPES_H

#include "kernels/tuple/cell_types.h"

/*
 * Whole paths are told apart down to this depth, which leaves a row path room for two more steps.
 */
#define SURVEY_MAX_DEPTH 28

/*
 * A path is known by a key of 64 bits, hashed from its names with a seed that no file can know.
 * Neither half of a key is zero.
 */
#define DOCUMENT_KEY 0x100000001UL

/* In the list of folded keys, this variant of an element's key says that it has no fields. */
#define FIELDS_OF(key) ((key) ^ 0x5555555555555554UL)

typedef enum PathKind
{
	PATH_ELEMENT,
	PATH_ATTRIBUTE,
	PATH_FIELD, /* those elements of its parent path that are like <field name="x">, for one x */
	PATH_DEEP   /* below the depth limit, where only the parent's name tells elements apart */
} PathKind;

#define SEEN_ELEMENTS 1 /* as children */
#define SEEN_MIXED 2    /* text that is not blank, beside child elements */
#define SEEN_PREFIXED 4
#define SEEN_UNPREFIXED 8
#define SEEN_ATTRIBUTES 16 /* other than declarations, and a field's name */

/* A slot of the hash table of one window's paths. It begins as zeros. */
typedef struct PathSlot
{
	u64 parent; /* its key; for PATH_DEEP, its name */
	u64 name;   /* the hash of the namespace and the local name */
	u32 key[2];
	u32 kind;
	u32 depth;
	u32 count;
	u32 most; /* in one parent */
	u32 seen;
	u32 largest; /* bytes from an element's start to its end tag */
	u32 first;   /* the item, inverted */

	/* Where that item's name, or a field's, stands in the window; and likewise its namespace. */
	u32 name_begin;
	u32 local_begin;
	u32 name_end;
	u32 uri_begin;
	u32 uri_end;
} PathSlot;

/* A slot of the hash table that counts the children which several work-items share. */
typedef struct SiblingSlot
{
	u32 key[2]; /* the parent's node and the path's slot, each plus one */
	u32 count;
} SiblingSlot;

/* The children on one path, of an element that reaches beyond the window. */
typedef struct OpenSiblings
{
	u32 slot;
	u32 count;
	u32 depth; /* of the parent, like the rest */
	u16 began_earlier;
	u16 is_open;
} OpenSiblings;

/* It begins as zeros. The arrays are by depth, of the elements that reach beyond the window. */
typedef struct SurveyStatus
{
	u32 paths_full;
	u32 siblings_full;
	u32 open_count; /* of OpenSiblings */
	u32 new_depth;  /* inverted: the least at which an element begins and stays open */
	u32 opens_at[SURVEY_MAX_DEPTH + 1];
	u32 closes_at[SURVEY_MAX_DEPTH + 1];
	u32 closing_slot[SURVEY_MAX_DEPTH + 1];
} SurveyStatus;

typedef struct SurveyPlan
{
	u64 seed;
	u32 run;        /* nodes for each work-item */
	u32 node_limit; /* the nodes before the cut */
	u32 bound;      /* the offset at which the sample ends */
	u32 max_depth;
	u32 skips_deep;
	u32 folded_count;
	u32 path_mask; /* the tables' sizes, less one */
	u32 sibling_mask;
} SurveyPlan;

#endif
