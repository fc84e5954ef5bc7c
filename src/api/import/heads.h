/* The start of each document of a source, as text in the backend's memory. */
#ifndef GPUXML_API_IMPORT_HEADS_H
#define GPUXML_API_IMPORT_HEADS_H

#include "io/input.h"

typedef struct DocumentHead
{
	char *text; /* UTF-8, not validated, followed by BUFFER_SLACK zeros */
	uint32 size;
	bool is_whole;
	Location where; /* of its start */
} DocumentHead;

/* Returns false to stop. The head lasts until then. */
typedef bool (*HeadVisitor)(const DocumentHead *head, void *argument);

/* Visits the first `size` bytes of each document that is not empty. */
extern void visit_heads(Source *source, const InputOptions *options, uint32 size,
						HeadVisitor visitor, void *argument);

/* Whether the first document that is not blank begins as XML does. */
extern bool source_is_xml(Source *source, const InputOptions *options);

extern bool head_is_xml(const DocumentHead *head);
extern bool head_is_json(const DocumentHead *head);

#endif
