/*
 * Lists which members of its rows a table takes, for the options `unknown` and `unknown_into`.
 *
 * It goes by names. A path takes the members that its first step names, whatever its predicates
 * and later steps make of them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"

#include "format/xml/compiler.h"

StaticAssertDecl(MaxTupleAttributeNumber <= XML_MAX_COLUMNS, "a row's fits need more room");

static const XmlStep *
step_at(const Compiler *c, uint32 step)
{
	return &ITEM_OF(c->steps, XmlStep, step);
}

static void
add_claim(Compiler *c, XmlRowSet *table, XmlClaim claim)
{
	const XmlStep *step = step_at(c, claim.step);
	bool has_key = step->local_name.length > 0 && claim.kind != CLAIM_WITHIN;
	uint32 *head = &table->claims[has_key ? step->key : CLAIMS_ON_ANY];

	claim.next = *head;
	*head = COUNT_OF(c->claims, XmlClaim);
	appendBinaryStringInfo(&c->claims, (char *) &claim, sizeof(claim));
}

/* For a step of one table's path that can name a member of the other tables' rows. */
static void
claim_in_others(Compiler *c, const XmlRowSet *owner, XmlClaim claim)
{
	const XmlStep *step = step_at(c, claim.step);

	CHECK_FOR_INTERRUPTS();
	for (uint32 i = 0; i < c->program->layout.table_count; i++)
	{
		XmlRowSet *table = &c->program->tables[i];

		if (table != owner && step->depth_low <= table->depth_high + 1 &&
			step->depth_high > table->depth_low)
			add_claim(c, table, claim);
	}
}

static void
claim_all(Compiler *c, XmlRowSet *table, XmlTarget target)
{
	uint32 step = add_step(c, step_for(AXIS_CHILD, target, 0, ANY_DEPTH));

	add_claim(c, table, (XmlClaim){.step = step, .kind = CLAIM_STEP});
}

static bool
climbs(const Compiler *c, const XmlBranch *branch)
{
	for (uint32 i = branch->up; i < branch->down; i++)
		if (step_at(c, i)->axis != AXIS_SELF)
			return true;
	return false;
}

static void
claim_for_path(Compiler *c, XmlRowSet *table, const XmlColumn *column, XmlPath path)
{
	for (uint32 i = path.first; i < path.first + path.count; i++)
	{
		const XmlBranch *branch = &ITEM_OF(c->branches, XmlBranch, i);
		XmlClaim claim = {.step = branch->down, .kind = CLAIM_STEP};

		if (branch->down_count == 0)
		{
			/* The row's own value has the text of its children, but not its attributes. */
			if (branch->uses_value && !climbs(c, branch))
				claim_all(c, table,
						  column->is_xml || column->is_json ? TARGET_ANY : TARGET_ELEMENT);
		}
		else if (!climbs(c, branch))
		{
			claim.kind = step_at(c, claim.step)->axis == AXIS_CHILD ? CLAIM_STEP : CLAIM_WITHIN;
			add_claim(c, table, claim);
		}
		else if (step_at(c, claim.step)->axis == AXIS_CHILD)
			claim_in_others(c, table, claim);
	}
}

static void
claim_for_full_path(Compiler *c, XmlRowSet *table, const FullPath *path)
{
	ListCell *cell;

	foreach (cell, path->members)
	{
		const PathStep *test = lfirst(cell);

		add_claim(c, table,
				  (XmlClaim){.step = compile_bare_step(c, test),
							 .kind = test->axis == AXIS_CHILD ? CLAIM_STEP : CLAIM_WITHIN});
	}
}

static void
claim_for_column(Compiler *c, XmlRowSet *table, uint32 number)
{
	const XmlColumn *column = &c->program->columns[table->columns + number];

	if (column->source == FROM_NAME)
		add_claim(c, table,
				  (XmlClaim){.step = column->step, .kind = CLAIM_BY_NAME, .column = number});
	if (column->source == FROM_LIBRARY)
		claim_for_full_path(c, table, c->program->labels[table->columns + number].full_path);
	claim_for_path(c, table, column, column->operand.path);
	for (uint32 i = column->code.first; i < column->code.first + column->code.count; i++)
		for (int side = 0; side < 2; side++)
			claim_for_path(c, table, column,
						   ITEM_OF(c->instructions, XmlInstruction, i).operands[side].path);
}

/* Kernels see for themselves which elements hold rows. That leaves attributes, and empty lists. */
static void
claim_for_rows(Compiler *c, const XmlRowSet *table)
{
	for (uint32 i = table->path.first; i < table->path.first + table->path.count; i++)
	{
		const XmlBranch *branch = &ITEM_OF(c->branches, XmlBranch, i);

		for (uint32 step = branch->down; step < branch->down + branch->down_count; step++)
			if (step_at(c, step)->target == TARGET_ATTRIBUTE)
				claim_in_others(c, table, (XmlClaim){.step = step, .kind = CLAIM_STEP});
			else if (step + 1 < branch->down + branch->down_count)
				claim_in_others(c, table, (XmlClaim){.step = step, .kind = CLAIM_EMPTY});
	}
}

void
compile_claims(Compiler *c)
{
	XmlRowSet *tables = c->program->tables;

	for (uint32 i = 0; i < c->program->layout.table_count; i++)
		memset(tables[i].claims, 0xFF, sizeof(tables[i].claims));
	for (uint32 i = 0; i < c->program->layout.table_count; i++)
	{
		claim_for_rows(c, &tables[i]);
		for (uint32 j = 0; j < tables[i].column_count; j++)
			claim_for_column(c, &tables[i], j);
	}
}
