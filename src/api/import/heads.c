/* The start of each document of a source, as text in the backend's memory. */
#include "postgres.h"

#include "miscadmin.h"

#include "api/import/heads.h"

#define SNIFFED_SIZE 4096
#define BLANKS " \t\r\n"

void
visit_heads(Source *source, const InputOptions *options, uint32 size, HeadVisitor visitor,
			void *argument)
{
	InputOptions clipped = *options;
	Run *run = run_begin(device_host());
	DocumentHead head = {.text = MemoryContextAlloc(run->context, (size_t) size + BUFFER_SLACK)};
	bool goes_on = true;

	clipped.head_size = size;

	Input *input = input_create(run, &clipped);

	input_start(input, source);
	for (Window *window = input_next(input, NULL); window != NULL;)
	{
		for (const Part *part = window->parts; part < window->parts + window->part_count && goes_on;
			 part++)
		{
			CHECK_FOR_INTERRUPTS();
			if (part->document != head.where.document)
				head.size = 0;
			if (head.size == 0)
				head.where = window_locate_in(window, part, part->begin);

			uint32 taken = Min(part->end - part->begin, size - head.size);

			memcpy(head.text + head.size, window->text + part->begin, taken);
			head.size += taken;
			if (!part->ends || head.size == 0)
				continue;
			memset(head.text + head.size, 0, BUFFER_SLACK);

			/* A byte order mark counts towards the size. */
			head.is_whole = head.where.byte_offset + head.size < size;
			goes_on = visitor(&head, argument);
		}
		window = goes_on ? input_next(input, &(Carry){.cut = window->end, .lines = -1}) : NULL;
	}
	input_stop(input);
	run_end(run);
}

/* A header such as <TICKER>,<DATE> begins with a tag too, but nothing in its file closes one. */
bool
head_is_xml(const DocumentHead *head)
{
	const char *text = head->text + strspn(head->text, BLANKS);
	const char *tag_end = text + strcspn(text, ">");
	bool is_field = tag_end[0] != '\0' && tag_end[1] != '\0' && strchr(",;|\t", tag_end[1]) != NULL;

	return text[0] == '<' && (text[1] == '?' || text[1] == '!' || !is_field ||
							  strstr(text, "</") != NULL || strstr(text, "/>") != NULL);
}

bool
head_is_json(const DocumentHead *head)
{
	const char *text = head->text + strspn(head->text, BLANKS "[");

	return text[0] == '{' && text[1 + strspn(text + 1, BLANKS)] == '"';
}

static bool
sniff(const DocumentHead *head, void *is_xml)
{
	*(bool *) is_xml = head_is_xml(head);
	return strspn(head->text, BLANKS) == head->size;
}

bool
source_is_xml(Source *source, const InputOptions *options)
{
	bool is_xml = false;

	visit_heads(source, options, SNIFFED_SIZE, sniff, &is_xml);
	return is_xml;
}
