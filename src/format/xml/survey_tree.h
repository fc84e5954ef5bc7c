/* Adds up the paths of each window in a tree, and keeps that within its limits. */
#ifndef GPUXML_FORMAT_XML_SURVEY_TREE_H
#define GPUXML_FORMAT_XML_SURVEY_TREE_H

#include "utils/hsearch.h"

#include "format/xml/survey.h"

/* What is not to be surveyed. It outlasts a tree that has to be begun again. */
typedef struct SurveyLimits
{
	uint64 *folded; /* keys, ascending */
	int folded_count;
	int max_depth;
	bool skips_deep;
} SurveyLimits;

typedef struct SurveyTree
{
	XmlSurvey *survey;
	SurveyLimits *limits;
	MemoryContext context;
	HTAB *by_key;
} SurveyTree;

/* In the current memory context. */
extern SurveyTree *survey_tree_create(SurveyLimits *limits);

/* Adds a window's table. `paths` receives each slot's path, or NULL if it has none. */
extern void survey_tree_add(SurveyTree *tree, const PathSlot *slots, uint32 count, const char *text,
							SurveyPath **paths);

/* Drops what has been folded. Returns false if too much is left: the limits are then tighter. */
extern bool survey_tree_prune(SurveyTree *tree);

/* Tightens the limits, given a window's table that is full. */
extern void survey_limits_tighten(SurveyLimits *limits, const PathSlot *slots, uint32 count);

#endif
