/* Where the rows of the reader's latest batch are. Tasks count the lines. */
#include "postgres.h"

#include "base/task_pool.h"
#include "read/locate.h"
#include "read/reader_state.h"

#define TASK_ROWS 4096

typedef struct LineCount
{
	const Output *output;
	uint8 *steps;
} LineCount;

static inline uint32
pick_of(const Output *output, uint32 row)
{
	return output->has_picks ? output->picks[row] : row;
}

/* The offset is the device's, so it is kept within the window. */
static inline uint32
offset_of(const Output *output, uint32 row)
{
	const Window *window = output->window;

	return Max(Min(output->formed[pick_of(output, row)].begin, window->end),
			   window->parts[0].begin);
}

RowPlace
reader_row_place(Reader *reader, uint32 row)
{
	const Output *output = &reader->engine->output;

	return (RowPlace){window_locate(output->window, offset_of(output, row)),
					  output->first_row_number + pick_of(output, row)};
}

static uint32
line_step(const Output *output, uint32 row)
{
	if (row == 0 || pick_of(output, row) != pick_of(output, row - 1) + 1)
		return NO_LINE_STEP;

	uint32 begin = offset_of(output, row - 1);
	uint32 end = offset_of(output, row);
	const Part *part = window_part(output->window, end);

	if (begin < part->begin || begin > end || end > part->end)
		return NO_LINE_STEP;
	return window_count_lines(output->window, part, begin, end);
}

static void
count_line_steps(void *argument, uint32 task)
{
	const LineCount *count = argument;
	uint32 end = Min((task + 1) * TASK_ROWS, count->output->batch.rows);

	for (uint32 row = task * TASK_ROWS; row < end; row++)
	{
		uint32 step = line_step(count->output, row);

		count->steps[row] = (uint8) Min(step, NO_LINE_STEP);
	}
}

void
reader_line_steps(Reader *reader, uint8 *steps)
{
	const Output *output = &reader->engine->output;

	tasks_run(count_line_steps, &(LineCount){output, steps},
			  (output->batch.rows - 1) / TASK_ROWS + 1);
}
