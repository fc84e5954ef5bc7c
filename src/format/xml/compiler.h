/* What the parts of the path compiler share. */
#ifndef GPUXML_FORMAT_XML_COMPILER_H
#define GPUXML_FORMAT_XML_COMPILER_H

#include "lib/stringinfo.h"

#include "format/xml/program.h"
#include "format/xml/xpath.h"

/* In all the paths of a call. */
#define MAX_PLANES 1024
#define MAX_PROGRAM_STEPS 65536

#define ANY_DEPTH (XML_MAX_DEPTH + 2)

typedef struct Compiler
{
	StringInfoData steps; /* arrays, as the kernels read them */
	StringInfoData branches;
	StringInfoData instructions;
	StringInfoData tasks;
	StringInfoData claims;
	StringInfoData strings;
	const JsonbValue *namespaces;
	XmlProgram *program;
	uint32 label;     /* of the path being compiled */
	uint32 namesakes; /* the step of the TASK_NAMESAKES, or NONE */
	bool carries;     /* it starts at a large row, which may reach beyond the window */
	bool leaves_rows; /* it reads something that may lie outside its row */
} Compiler;

#define COUNT_OF(array, type) ((uint32) ((array).len / sizeof(type)))
#define ITEM_OF(array, type, index) (((type *) (array).data)[index])

/* What is known of the items that an expression starts from. */
typedef struct Scope
{
	uint32 low; /* depths */
	uint32 high;
	bool may_be_open; /* at the end of a view: they are not all within rows */
	uint32 step;      /* in a predicate, the step that they pass so far; or else NONE */
} Scope;

/* How the matches of a path are used. */
typedef enum PathUse
{
	USE_ROWS,
	USE_SIBLINGS, /* only the last one, and never an earlier window's */
	USE_FIRST,
	USE_FIRST_VALUE,
	USE_ONE,
	USE_ONE_VALUE,
	USE_ALL,
	USE_ALL_VALUES
} PathUse;

/* compile_path.c */
extern XmlString compile_string(Compiler *c, const char *string);
extern uint32 add_step(Compiler *c, XmlStep step);
extern XmlStep step_for(XmlAxis axis, XmlTarget target, uint32 low, uint32 high);
extern uint8 key_of_name(const char *name);

/* Gives a task its planes and saved words, and returns its number. */
extern uint32 add_task(Compiler *c, XmlTask task);
extern XmlPath compile_path(Compiler *c, const Term *term, const Scope *scope, PathUse use);

/* Gives the path being compiled a part for libxml2. */
extern void compile_full_path(Compiler *c, FullPath *path, const XmlRowSet *table);

/* A step with only the name test of another, for any depth. */
extern uint32 compile_bare_step(Compiler *c, const PathStep *source);

/* Says that a path's matches may come in any order. */
extern void allow_any_order(Compiler *c, XmlPath path);

/* The siblings that pass the step of a predicate's scope, and the task that ranks them. */
extern XmlPath compile_siblings(Compiler *c, const Scope *scope);
extern uint32 compile_rank(Compiler *c, uint32 step);

/* The depths of a path's matches. */
extern Scope scope_after(const Compiler *c, XmlPath path, bool may_be_open);

/* compile_term.c. Predicates are joined with "and". */
extern XmlCode compile_predicates(Compiler *c, const List *predicates, const Scope *scope);
extern XmlOperand compile_value(Compiler *c, const Term *term, const Scope *scope, XmlCode *code);

/* compile_claims.c. Once all paths are compiled, lists which members each table takes. */
extern void compile_claims(Compiler *c);

#endif
