/* Names from the last steps of paths. */
#include "postgres.h"

#include "miscadmin.h"

#include "api/import/labels.h"
#include "api/import/naming.h"

/* A label with fewer steps than label->words gets that number lowered. */
static void
spell_label(Label *label)
{
	const Outline *step = label->outline;
	const char *words = step->kin != NIL && step == label->top ? "value"
						: label->shows_prefix                  ? step->path->name
															   : step->path->local_name;
	int count = 1;

	for (; count < label->words && step != label->top && step->parent != label->top &&
		   step->parent != NULL && step->parent->depth > 0;
		 count++)
	{
		step = step->parent;
		if (count == label->words - 1 || count < label->words - 1 - label->omitted)
			words = psprintf("%s_%s", step->path->local_name, words);
	}
	label->words = count;
	label->name =
		name_from_text(label->suffix != NULL ? psprintf("%s_%s", words, label->suffix) : words);
}

static void
find_shared(const Label *labels, int count, bool *is_shared)
{
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		is_shared[i] = false;
		for (int j = 0; j < count && labels[i].outline != NULL; j++)
			is_shared[i] |= j != i && strcmp(labels[i].name, labels[j].name) == 0;
	}
}

/* The outermost step tells a name from the others, and the last says what the value is. */
static void
refine(Label *label, bool is_shared)
{
	label->shows_prefix = is_shared;
	for (spell_label(label);
		 strlen(label->name) >= NAMEDATALEN && label->omitted < label->words - 2;
		 spell_label(label))
		label->omitted++;
}

void
spell_labels(Label *labels, int count, bool refines)
{
	bool *is_shared = palloc(count * sizeof(bool));

	for (int i = 0; i < count; i++)
		if (labels[i].outline != NULL)
			spell_label(&labels[i]);
	for (bool has_grown = true; has_grown;)
	{
		find_shared(labels, count, is_shared);
		has_grown = false;
		for (int i = 0; i < count; i++)
			if (is_shared[i] && (refines || strlen(labels[i].name) < NAMEDATALEN))
			{
				int words = labels[i].words++;

				spell_label(&labels[i]);
				has_grown |= labels[i].words > words;
			}
	}
	for (int i = 0; i < count && refines; i++)
		if (labels[i].outline != NULL)
			refine(&labels[i], is_shared[i]);
}
