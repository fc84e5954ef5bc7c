/* The list of all programs, which each joins when the library is loaded. */
#include "postgres.h"

#include "device/internal.h"

/* The programs in this folder serve every other. */
#define COMMON_SUBJECT "lib"

Program *programs[MAX_PROGRAMS];
int program_count;

void
program_enlist(Program *program)
{
	/*
	 * No error can be raised while a library loads. Any test shows that ProgramSet needs more bits.
	 */
	if (program_count == MAX_PROGRAMS)
		abort();
	program->index = program_count;
	programs[program_count++] = program;
}

/* Adds the programs that a call may go on to use: those of the same folders. */
ProgramSet
programs_with_kin(ProgramSet set)
{
	static ProgramSet kin[MAX_PROGRAMS];
	ProgramSet all = 0;

	for (int i = 0; i < program_count; i++)
	{
		if (!(set >> i & 1))
			continue;
		if (kin[i] == 0)
			for (int j = 0; j < program_count; j++)
				if (strcmp(programs[j]->subject, programs[i]->subject) == 0 ||
					strcmp(programs[j]->subject, COMMON_SUBJECT) == 0)
					kin[i] |= PROGRAM_BIT(programs[j]);
		all |= kin[i];
	}
	return all;
}
