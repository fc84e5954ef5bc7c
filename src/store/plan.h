/*
 * How a target's rows are to be stored, and why.
 *
 * On the fast route a row is finished when it leaves the kernels. They have given it its defaults,
 * tested it and found its partition, and it only has to be copied to a page. The plan says where a
 * table needs more than that, and keeps each reason for gpuxml.profile.
 *
 * Reasons are string literals that follow a table's name and a colon.
 */
#ifndef GPUXML_STORE_PLAN_H
#define GPUXML_STORE_PLAN_H

#include "store/classifier.h"
#include "store/defaults.h"
#include "store/load_state.h"
#include "store/target.h"

typedef struct StorePlan
{
	Relation rel;
	Defaults *defaults;
	uint32 *storages;
	List *where; /* as in Target */
	bool has_volatile_where;
	List *checks; /* expressions; see LeafPlan */

	bool by_executor;       /* every row needs the executor */
	Classifier *classifier; /* otherwise NULL only if there are no conditions and no partitions */
	bool compress;          /* kernels may compress long values */

	/* A partition has a BEFORE row trigger, which may draw on the sequence of a default. */
	bool triggers_share_sequence;

	/* NULL, or why each row has to be in the indexes as soon as it is stored. */
	const char *indexes_row_by_row;

	Route fastest_used;
	List *notes;
} StorePlan;

/* The part of the plan for one table that takes rows. A partition gets it with its first row. */
typedef struct LeafPlan
{
	Route route;        /* the fastest that is safe */
	bool by_executor;   /* its rows need the executor, whatever the kernels say of them */
	bool decompress;    /* it cannot take values as the kernels compressed them for the target */
	bool has_generated; /* stored generated columns */
	bool has_before_trigger;
	bool has_instead_trigger;

	/* NULL, or why each row has to be stored before the next is looked at. */
	const char *row_by_row;

	bits8 *not_null; /* as a tuple's null bitmap, or NULL */
	List *checks;    /* its CHECK constraints, and NOT NULL on virtual columns */
} LeafPlan;

/*
 * Stable defaults are evaluated here, so BEFORE STATEMENT triggers must have fired. The target's
 * indexes must be open, and its tuple routing set up.
 */
extern StorePlan *plan_target(EState *estate, ResultRelInfo *info, const Target *target);
extern LeafPlan plan_leaf(StorePlan *plan, EState *estate, ResultRelInfo *info);

/* Keeps a reason why `rel` left the fast route. NULL is none. */
extern void plan_note(StorePlan *plan, Relation rel, const char *reason);

static inline void
plan_used_route(StorePlan *plan, Route route)
{
	plan->fastest_used = Max(plan->fastest_used, route);
}

/* NULL for ROUTE_NONE. */
extern const char *route_name(Route route);

/* Gives the route and the reasons in a NOTICE. */
extern void plan_report(const StorePlan *plan);

#endif
