/* The paths that a source of XML has, and what stands at each. All strings are UTF-8. */
#ifndef GPUXML_FORMAT_XML_SURVEY_H
#define GPUXML_FORMAT_XML_SURVEY_H

#include "format/survey.h"
#include "kernels/survey/path_types.h"

/* An element with more kinds of children and attributes than this is folded. */
#define SURVEY_MAX_KINDS 1600

/* With more paths than this, the depth limit is lowered. */
#define SURVEY_MAX_PATHS 16384

typedef struct SurveyPath SurveyPath;

struct SurveyPath
{
	PathKind kind;
	SurveyPath *parent; /* NULL for the document, and for PATH_DEEP */
	List *children;     /* attributes and elements, as first met */
	List *fields;
	int depth;

	char *name;       /* as first spelled; for a field, the value of its attribute */
	char *local_name; /* within `name` */
	char *uri;        /* or NULL */
	uint64 key;
	uint64 name_hash;   /* equal for equal namespaces and local names */
	uint64 parent_hash; /* the parent's name_hash, for PATH_DEEP */

	int64 count;
	int64 most;    /* in one parent */
	int64 largest; /* in bytes */
	uint32 seen;
	bool is_folded;  /* its children and attributes were not surveyed */
	bool has_fields; /* false once they are too many to list */
	Values values;   /* of attributes, and of those elements that have no child elements */
};

typedef struct XmlSurvey
{
	SurveyPath *document;
	List *deep;      /* the paths of the elements below max_depth */
	int max_depth;   /* of the paths under `document` */
	bool skips_deep; /* there were too many to list */
	bool is_whole;   /* the sample was the entire source */
} XmlSurvey;

/* It reads the source once, or more often if it has to lower the depth limit. */
extern XmlSurvey *xml_survey(Source *source, const InputOptions *input,
							 const SurveyOptions *options);

#endif
