/*
 * Lists an archive.
 *
 * libarchive would inflate a zip's members one after another, on one thread. So for each that is
 * deflated this finds where it lies, and the unpacker takes it from there.
 */
#include "postgres.h"

#include "io/archive/directory.h"
#include "io/unpack/zip_header.h"

#define FIRST_ROOM 16
#define USUAL_HEADER_SIZE 512

/*
 * libarchive tells only where a member's data begins. Its header is the one that says so too.
 * Returns its offset, or -1 if that is not within `reach`.
 */
static int64
find_header(Cursor *cursor, int64 data_offset, size_t reach, bool *is_deflated)
{
	size_t size = Min((int64) reach, data_offset);
	size_t count = 0;
	const uint8 *bytes =
		size > 0 ? cursor_at(cursor, data_offset - (int64) size, size, &count) : NULL;

	for (size_t back = ZIP_HEADER_SIZE; back <= size && count >= size; back++)
	{
		const uint8 *header = bytes + size - back;

		if (memcmp(header, ZIP_HEADER_MAGIC, strlen(ZIP_HEADER_MAGIC)) == 0 &&
			zip_header_size(header) == back)
		{
			*is_deflated = load_16(header + ZIP_METHOD_AT) == ZIP_DEFLATED;
			return data_offset - (int64) back;
		}
	}
	return -1;
}

/* Members come in the order in which they lie, so each ends before the data of the next. */
static void
locate_last(Directory *self, Cursor *cursor)
{
	const Extent *whole = &cursor->extent;
	Listed *last = &self->items[self->count - 1];
	int64 data_offset = last->entry.data_offset;
	bool is_deflated = false;

	if (self->count > 1 && last[-1].deflated.size > 0 && data_offset > last[-1].entry.data_offset)
		last[-1].deflated.size =
			Min(last[-1].deflated.size, whole->start + data_offset - last[-1].deflated.start);
	if (!last->entry.is_file || last->entry.is_encrypted)
		return;

	int64 header = find_header(cursor, data_offset, USUAL_HEADER_SIZE, &is_deflated);

	if (header < 0)
		header = find_header(cursor, data_offset, CURSOR_SIZE, &is_deflated);

	/* Some tools call an empty member deflated, and give it no data at all. */
	if (is_deflated && last->entry.size > 0)
		last->deflated = extent_part(whole, header, whole->size - header);
}

void
directory_read(Directory *self, Container *container, Cursor *scratch)
{
	size_t room = FIRST_ROOM;
	Entry entry;

	*self = (Directory){.items = palloc(room * sizeof(Listed))};
	cursor_begin(scratch, &container->cursor.extent);
	while (container_next(container, &entry))
	{
		if ((size_t) self->count == room)
			self->items = repalloc(self->items, (room *= 2) * sizeof(Listed));
		self->items[self->count++] = (Listed){.entry = entry};
		self->text_size += (double) entry.size;
		if (container->kind == CONTAINER_ZIP)
			locate_last(self, scratch);
	}
}

static bool
has_member(const Directory *self, const char *name)
{
	for (int i = 0; i < self->count; i++)
		if (strcmp(self->items[i].entry.name, name) == 0)
			return true;
	return false;
}

const char *
directory_office_kind(const Directory *self)
{
	if (has_member(self, "xl/workbook.xml") || has_member(self, "xl/workbook.bin"))
		return "an Excel workbook (.xlsx)";
	if (has_member(self, "mimetype") && has_member(self, "content.xml"))
		return "an OpenDocument workbook or text (.ods, .odt)";
	return NULL;
}
