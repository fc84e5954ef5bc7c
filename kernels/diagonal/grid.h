/*
 * The stages of a table in which each entry depends on the three before it, in linear memory.
 *
 * One side of the table is cut into strips, as wide as registers allow. The other is a sequence of
 * steps, cut into pieces of the scheduler's grain. A piece of a strip is a tile, and the tiles of
 * an anti-diagonal are a stage:
 *
 *              strip 0   strip 1
 *   piece 0   [stage 0] [stage 1]     across: the edges of its steps, and the piece's summary
 *   piece 1   [stage 1] [stage 2]     down: the strip's carry
 *
 * A last stage of one cell reads the summaries. An algorithm includes this file in place of
 * problem.h, and defines the three functions that it declares.
 */
#ifndef KERNELS_DIAGONAL_GRID_H
#define KERNELS_DIAGONAL_GRID_H

/* Stages are narrow, and what a GPU runs in step needs no more. */
#define GROUP_LANES 32

#include "kernels/diagonal/problem.h"

typedef struct Grid
{
	u32 strips;
	u32 steps;
	u32 step_cost;
	u32 steps_per_edge; /* that share a Value; it divides 32 */
	u32 carry_values;
	u32 summary_values;
	u64 kept_values; /* for the algorithm's own use */
} Grid;

/* Where the parts of the state begin; the summaries come first. */
typedef struct Layout
{
	u32 strips;
	u32 pieces;
	u64 edges;
	u64 carries;
	u64 kept;
} Layout;

typedef struct Tile
{
	u32 strip;
	u32 first_step;
	u32 end_step;
	bool is_last_strip; /* so it leaves no edges */
	bool is_last_piece; /* so it leaves no carry */

	/* Places in the state. */
	u32 summary;
	u32 edges; /* that of step 0 */
	u32 carry;
	u32 kept;
} Tile;

INLINE Grid grid_of(const Problem *problem);
INLINE void fill_tile(const Problem *problem, const Tile *tile);
INLINE void finish_grid(const Problem *problem, const Layout *layout);

/* An empty table still has a tile. */
INLINE Layout
layout_of(const Problem *problem)
{
	Grid grid = grid_of(problem);
	Layout layout;

	layout.strips = MAX(grid.strips, 1);
	layout.pieces = MAX(divide_up(grid.steps, problem->grain), 1);
	layout.edges = (u64) layout.pieces * grid.summary_values;
	layout.carries =
		layout.edges + (layout.strips > 1 ? divide_up(grid.steps, grid.steps_per_edge) : 0);
	layout.kept =
		layout.carries + (layout.pieces > 1 ? (u64) layout.strips * grid.carry_values : 0);
	return layout;
}

INLINE u64
state_size(const Problem *problem)
{
	return layout_of(problem).kept + grid_of(problem).kept_values;
}

INLINE u32
stage_count(const Problem *problem)
{
	Layout layout = layout_of(problem);

	return layout.strips + layout.pieces;
}

/* `level` is the anti-diagonal, and `extent` the first strip on it. */
INLINE Stage
stage_of(const Problem *problem, u32 number)
{
	Grid grid = grid_of(problem);
	Layout layout = layout_of(problem);
	u32 first = number < layout.pieces ? 0 : number - layout.pieces + 1;
	Stage stage = {.width = MIN(number + 1, layout.strips) - first,
				   .cost = 20 + MIN(grid.steps, problem->grain) * grid.step_cost,
				   .level = number,
				   .extent = first};

	if (first == layout.strips)
	{
		stage.width = 1;
		stage.cost = 20;
	}
	return stage;
}

INLINE void
cell(const Problem *problem, const Stage *stage, u32 index)
{
	Grid grid = grid_of(problem);
	Layout layout = layout_of(problem);
	u32 strip = stage->extent + index;
	u32 piece = stage->level - strip;
	Tile tile = {.strip = strip,
				 .first_step = piece * problem->grain,
				 .end_step = MIN((piece + 1) * problem->grain, grid.steps),
				 .is_last_strip = strip + 1 == layout.strips,
				 .is_last_piece = piece + 1 == layout.pieces,
				 .summary = piece * grid.summary_values,
				 .edges = (u32) layout.edges,
				 .carry = (u32) layout.carries + strip * grid.carry_values,
				 .kept = (u32) layout.kept};

	if (strip == layout.strips)
		finish_grid(problem, &layout);
	else
		fill_tile(problem, &tile);
}

#endif
