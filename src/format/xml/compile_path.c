/* Compiles location paths into steps and branches, and the tasks that must run before them. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "format/xml/compiler.h"

XmlString
compile_string(Compiler *c, const char *string)
{
	XmlString compiled = {c->strings.len, strlen(string)};

	appendStringInfoString(&c->strings, string);
	return compiled;
}

uint32
add_step(Compiler *c, XmlStep step)
{
	if (COUNT_OF(c->steps, XmlStep) >= MAX_PROGRAM_STEPS)
		xpath_too_complex("steps, with the other paths", MAX_PROGRAM_STEPS);
	appendBinaryStringInfo(&c->steps, (char *) &step, sizeof(step));
	return COUNT_OF(c->steps, XmlStep) - 1;
}

XmlStep
step_for(XmlAxis axis, XmlTarget target, uint32 low, uint32 high)
{
	return (XmlStep){
		.axis = axis, .target = target, .mark = NONE, .depth_low = low, .depth_high = high};
}

uint8
key_of_name(const char *name)
{
	const char *last = name + strlen(name) - 1;

	while (NAME_IGNORES(*name))
		name++;
	if (*name == '\0')
		return 0;
	while (NAME_IGNORES(*last))
		last--;
	return NAME_KEY((uint8) *name, (uint8) *last);
}

uint32
add_task(Compiler *c, XmlTask task)
{
	/* By XmlTaskKind. */
	static const uint32 planes[] = {1, 1, 2, 1, SUMMARY_PLANES, 0, 2};
	static const uint32 saved_words[] = {1, 2, 1, 2, 1, 0, 0};
	XmlProgram *program = c->program;
	XmlTarget target = ITEM_OF(c->steps, XmlStep, task.step).target;

	task.plane = program->plane_count;
	task.saved = program->layout.saved_width;
	program->plane_count += planes[task.kind];
	program->layout.saved_width += saved_words[task.kind];
	if (program->plane_count > MAX_PLANES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("paths have too many predicates and steps out of the row"),
				errdetail("They need more than %d words for each node.", MAX_PLANES),
				errhint("Read the columns in several calls."));
	if (task.kind <= TASK_RANK && (target == TARGET_ANY || target == TARGET_ATTRIBUTE))
		program->layout.wide = true;
	appendBinaryStringInfo(&c->tasks, (char *) &task, sizeof(task));
	return program->layout.task_count++;
}

uint32
compile_rank(Compiler *c, uint32 step)
{
	for (uint32 i = 0; i < c->program->layout.task_count; i++)
	{
		const XmlTask *task = &ITEM_OF(c->tasks, XmlTask, i);

		if (task->kind == TASK_RANK && task->step == step)
			return i;
	}
	return add_task(c, (XmlTask){.kind = TASK_RANK, .step = step});
}

/* The URI that the `namespaces` option gives a prefix, or NULL. */
static const char *
uri_of(const Compiler *c, const char *prefix)
{
	if (c->namespaces == NULL || strcmp(prefix, "xml") == 0)
		return NULL;

	char *key = pg_any_to_server(prefix, (int) strlen(prefix), PG_UTF8);
	JsonbValue *uri =
		getKeyJsonValueFromContainer(c->namespaces->val.binary.data, key, (int) strlen(key), NULL);

	if (uri == NULL)
		return NULL;
	return pg_server_to_any(pnstrdup(uri->val.string.val, uri->val.string.len), uri->val.string.len,
							PG_UTF8);
}

static void
compile_test(Compiler *c, const PathStep *source, XmlStep *step)
{
	if (source->local != NULL)
	{
		step->naming = NAMING_UNPREFIXED;
		step->local_name = compile_string(c, source->local);
		step->key = key_of_name(source->local);
	}
	if (source->prefix != NULL)
	{
		const char *uri = uri_of(c, source->prefix);

		step->naming = uri != NULL ? NAMING_URI : NAMING_PREFIX;
		step->space = compile_string(c, uri != NULL ? uri : source->prefix);
	}
}

/* They are not indexed, and may lie in another window than the root. */
static void
refuse_asides_of_document(void)
{
	xpath_refuse("a step such as \"node()\" that could find the comments around the root");
}

uint32
compile_bare_step(Compiler *c, const PathStep *source)
{
	XmlStep step = step_for(source->axis, source->target, 0, ANY_DEPTH);

	compile_test(c, source, &step);
	return add_step(c, step);
}

void
compile_full_path(Compiler *c, FullPath *path, const XmlRowSet *table)
{
	if (path->finds_asides && table->depth_low == 0)
		refuse_asides_of_document();
	path->names = palloc(list_length(path->tests) * sizeof(NameTest));
	for (int i = 0; i < list_length(path->tests); i++)
	{
		const PathStep *test = list_nth(path->tests, i);

		path->names[i] = (NameTest){test->prefix, test->local,
									test->prefix != NULL ? uri_of(c, test->prefix) : NULL};
	}
	c->program->labels[c->label].full_path = path;
	c->program->has_full_paths = true;
}

/* Adds predicates, of which only the first may be positional, to those that a step has. */
static void
compile_mark(Compiler *c, XmlStep *step, const List *predicates, bool may_be_open)
{
	if (predicates == NIL)
		return;

	Scope scope = {step->depth_low, step->depth_high, may_be_open, add_step(c, *step)};
	bool leaves_rows = c->leaves_rows;
	XmlCode code = compile_predicates(c, predicates, &scope);
	uint32 task = add_task(
		c, (XmlTask){
			   .kind = TASK_MARK, .step = scope.step, .code = code, .within_rows = !may_be_open});

	/* A mark that is in doubt holds the cut itself. */
	c->leaves_rows = leaves_rows;
	step->mark = ITEM_OF(c->tasks, XmlTask, task).plane;
}

static uint32
shallower(uint32 depth)
{
	return depth == 0 || depth == ANY_DEPTH ? depth : depth - 1;
}

/* Moves a scope along an axis. */
static void
follow_axis(Scope *scope, XmlAxis axis)
{
	if (axis == AXIS_PARENT || axis == AXIS_ANCESTOR)
	{
		scope->low = axis == AXIS_PARENT ? shallower(scope->low) : 1;
		scope->high = shallower(scope->high);
	}
	else if (axis == AXIS_DOCUMENT)
		scope->low = scope->high = 0;
	else if (axis != AXIS_SELF)
	{
		scope->low++;
		scope->high = axis == AXIS_CHILD ? Min(scope->high + 1, ANY_DEPTH) : ANY_DEPTH;
	}
	scope->may_be_open |= axis != AXIS_SELF && axis < AXIS_CHILD;
}

static XmlStep
compile_step(Compiler *c, const PathStep *source, Scope *scope)
{
	List *pending = NIL;
	ListCell *cell;

	follow_axis(scope, source->axis);

	XmlStep step = step_for(source->axis, source->target, scope->low, scope->high);

	if (source->target == TARGET_NODE && scope->low <= 1)
		refuse_asides_of_document();
	if (source->target == TARGET_NODE || source->target == TARGET_TEXT)
		c->program->wants_text |= WANTS_TEXT | (source->target == TARGET_NODE ? WANTS_ASIDES : 0);
	step.pick = source->pick;
	compile_test(c, source, &step);
	foreach (cell, source->predicates)
	{
		if (term_is_positional(lfirst(cell)))
		{
			compile_mark(c, &step, pending, scope->may_be_open);
			pending = NIL;
		}
		pending = lappend(pending, lfirst(cell));
	}
	compile_mark(c, &step, pending, scope->may_be_open);
	return step;
}

/* Lays out a branch's steps, which start from `scope`. */
static XmlBranch
branch_of(Compiler *c, const XmlStep *steps, int count, const Scope *scope, bool *climbs)
{
	XmlBranch branch = {.up = COUNT_OF(c->steps, XmlStep),
						.fork = NONE,
						.summary = NONE,
						.column = c->label,
						.anchor_low = scope->low,
						.anchor_high = scope->high,
						.fixed = true};

	*climbs = false;
	for (int i = 0; i < count; i++)
	{
		add_step(c, steps[i]);
		if (steps[i].axis >= AXIS_CHILD)
		{
			branch.down_count++;
			branch.fixed &= steps[i].axis == AXIS_CHILD;
			c->program->may_nest |= !branch.fixed;
			continue;
		}
		if (steps[i].axis == AXIS_ANCESTOR && steps[i].pick == 0)
			branch.fork = i;
		*climbs |= steps[i].axis != AXIS_SELF;
		branch.up_count++;
		branch.anchor_low = steps[i].depth_low;
		branch.anchor_high = steps[i].depth_high;
	}
	branch.fork = Min(branch.fork, branch.up_count);
	branch.down = branch.up + branch.up_count;
	return branch;
}

static bool
uses_values(PathUse use)
{
	return use == USE_FIRST_VALUE || use == USE_ONE_VALUE || use == USE_ALL_VALUES;
}

/*
 * Decides whether a branch is shared, and what is carried of its matches. Its number is not known
 * yet, so the task that it may need is returned, or NONE.
 */
static uint32
plan_branch(Compiler *c, XmlBranch *branch, bool climbs, bool may_be_open, PathUse use)
{
	uint32 last = branch->down + branch->down_count - 1;
	bool in_tag =
		branch->down_count > 0 && ITEM_OF(c->steps, XmlStep, last).target == TARGET_ATTRIBUTE;
	uint32 levels = branch->down_count - in_tag;

	branch->uses_value = !in_tag && uses_values(use);
	branch->shallow = branch->fixed && levels <= 1;
	branch->chained = use >= USE_ONE;
	branch->keep = !climbs || use < USE_FIRST ? 0 : use < USE_ONE ? 1 : use < USE_ALL ? 2 : NONE;
	if (use == USE_ROWS || !(climbs || may_be_open))
		return NONE;
	if (branch->down_count == 0 && !(climbs && branch->uses_value))
		return NONE;
	if (branch->down_count > 0 && branch->fixed &&
		(levels == 0 || (levels == 1 && branch->anchor_high == 0 && !branch->uses_value)))
		return NONE;
	c->leaves_rows = true;
	c->program->shares_values |= branch->uses_value;
	if (branch->down_count == 0)
		return add_task(c, (XmlTask){.kind = TASK_PIN, .step = last});

	uint32 task = add_task(c, (XmlTask){.kind = TASK_SUMMARIZE, .step = last});

	branch->summary = ITEM_OF(c->tasks, XmlTask, task).plane;
	branch->saved = ITEM_OF(c->tasks, XmlTask, task).saved;
	c->program->layout.wide |= branch->anchor_low == 0 && branch->anchor_high > 0;
	return task;
}

static XmlPath
add_path(Compiler *c, const XmlBranch *branches, const uint32 *tasks, int count)
{
	XmlPath path = {COUNT_OF(c->branches, XmlBranch), count, 0};

	appendBinaryStringInfo(&c->branches, (const char *) branches, count * (int) sizeof(XmlBranch));
	for (int i = 0; i < count; i++)
		if (tasks[i] != NONE)
			ITEM_OF(c->tasks, XmlTask, tasks[i]).branch = path.first + i;
	return path;
}

XmlPath
compile_path(Compiler *c, const Term *term, const Scope *scope, PathUse use)
{
	XmlBranch branches[XML_MAX_BRANCHES];
	uint32 tasks[XML_MAX_BRANCHES];
	int count = list_length(term->branches);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (term->pick != 0 && use == USE_ROWS)
		xpath_refuse("a position after parentheses around a row path");
	if (term->pick != 0)
		use = uses_values(use) ? USE_ALL_VALUES : USE_ALL;
	for (int i = 0; i < count; i++)
	{
		const List *sources = list_nth(term->branches, i);
		XmlStep *steps = palloc(list_length(sources) * sizeof(XmlStep));
		Scope moving = *scope;
		bool climbs;

		for (int j = 0; j < list_length(sources); j++)
			steps[j] = compile_step(c, list_nth(sources, j), &moving);
		branches[i] = branch_of(c, steps, list_length(sources), scope, &climbs);

		/* What a large row has had in earlier windows is kept, as for a path that climbs to it. */
		climbs |= c->carries && scope->step == NONE;
		tasks[i] = plan_branch(c, &branches[i], climbs, scope->may_be_open, use);
		if (term->pick != 0)
			branches[i].keep = Min(branches[i].keep, term->pick);
	}

	XmlPath path = add_path(c, branches, tasks, count);

	path.pick = term->pick;
	return path;
}

/* That helps where there are many anchors, and is safe if no two of them have a match in common. */
void
allow_any_order(Compiler *c, XmlPath path)
{
	XmlBranch *branch = &ITEM_OF(c->branches, XmlBranch, path.first);

	branch->unordered =
		path.count == 1 && path.pick == 0 && branch->fixed && branch->fork + 1 == branch->up_count;
}

XmlPath
compile_siblings(Compiler *c, const Scope *scope)
{
	XmlStep steps[] = {
		step_for(AXIS_PARENT, TARGET_ANY, shallower(scope->low), shallower(scope->high)),
		ITEM_OF(c->steps, XmlStep, scope->step)};
	bool climbs;

	steps[1].axis = AXIS_CHILD;

	XmlBranch branch = branch_of(c, steps, lengthof(steps), scope, &climbs);
	uint32 task = plan_branch(c, &branch, climbs, true, USE_SIBLINGS);

	return add_path(c, &branch, &task, 1);
}

Scope
scope_after(const Compiler *c, XmlPath path, bool may_be_open)
{
	Scope scope = {ANY_DEPTH, 0, may_be_open, NONE};

	for (uint32 i = 0; i < path.count; i++)
	{
		const XmlBranch *branch = &ITEM_OF(c->branches, XmlBranch, path.first + i);
		XmlStep last =
			branch->down_count > 0
				? ITEM_OF(c->steps, XmlStep, branch->down + branch->down_count - 1)
				: step_for(AXIS_SELF, TARGET_ANY, branch->anchor_low, branch->anchor_high);

		scope.low = Min(scope.low, last.depth_low);
		scope.high = Max(scope.high, last.depth_high);
	}
	return scope;
}
