/*
 * libarchive, with its own decompression filters left out: those are in io/unpack.
 *
 * It runs on the backend, and an error in a read callback jumps out through it. Nothing but
 * archive_read_free() is called after that.
 */
#include "postgres.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <malloc.h>

#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "io/archive/container.h"
#include "io/pattern.h"
#include "io/unpack/codec.h"
#include "io/unpack/zip_header.h"

#define TAR_BLOCK 512
#define TAR_CHECKSUM_AT 148
#define TAR_CHECKSUM_SIZE 8
#define TAR_MAGIC_AT 257

/* The most that one call gives or takes, which keeps it short enough to be cancelled. */
#define STEP ((size_t) 256 * 1024)

/* What other threads may allocate during such a call. Dictionaries grow in larger steps. */
#define OTHER_THREADS_MEMORY ((size_t) 96 * 1024 * 1024)

/* The oldest tars have no magic number, only a sum of the header's bytes, written in octal. */
static bool
has_tar_checksum(const char *header)
{
	char digits[TAR_CHECKSUM_SIZE + 1] = "";
	long sum = 0;

	memcpy(digits, header + TAR_CHECKSUM_AT, TAR_CHECKSUM_SIZE);
	for (int i = 0; i < TAR_BLOCK; i++)
		sum += (uint32) (i - TAR_CHECKSUM_AT) < TAR_CHECKSUM_SIZE ? ' ' : (uint8) header[i];
	return strtol(digits, NULL, 8) == sum;
}

static bool
is_tar(const char *bytes, size_t size)
{
	if (size <= TAR_MAGIC_AT || memchr(bytes, '\0', TAR_MAGIC_AT) == NULL)
		return false;
	return HAS_MAGIC(bytes + TAR_MAGIC_AT, size - TAR_MAGIC_AT, "ustar") ||
		   (size >= TAR_BLOCK && has_tar_checksum(bytes));
}

/* A zip may also be empty, or begin with the mark of one that was meant to be split. */
ContainerKind
container_kind_of(const char *bytes, size_t size)
{
	if (HAS_MAGIC(bytes, size, ZIP_HEADER_MAGIC) || HAS_MAGIC(bytes, size, ZIP_END_MAGIC) ||
		HAS_MAGIC(bytes, size, "PK\7\10") || HAS_MAGIC(bytes, size, "PK00" ZIP_HEADER_MAGIC))
		return CONTAINER_ZIP;
	if (HAS_MAGIC(bytes, size, "7z\xBC\xAF"))
		return CONTAINER_7Z;
	return is_tar(bytes, size) ? CONTAINER_TAR : CONTAINER_NONE;
}

const char *
container_name(ContainerKind kind)
{
	return kind == CONTAINER_TAR ? "tar" : kind == CONTAINER_ZIP ? "zip" : "7z";
}

static void
fail(Container *self)
{
	const char *name = container_name(self->kind);
	const char *reason = archive_error_string(self->archive);

	if (self->from != NULL && self->from->fault != NULL && stream_pending(self->from) == 0)
		stream_finish_like(&self->stream, self->from);
	else if (self->cursor.error == ENOMEM || archive_errno(self->archive) == ENOMEM)
		stream_fail(&self->stream, ERRCODE_OUT_OF_MEMORY, "out of memory")->of_system = true;
	else if (self->cursor.has_failed)
		stream_fail(&self->stream, ERRCODE_IO_ERROR, "could not read file: %s",
					cursor_failure(&self->cursor))
			->of_system = true;
	else if (reason != NULL && strcasestr(reason, "encrypted") != NULL)
		stream_fail(&self->stream, ERRCODE_FEATURE_NOT_SUPPORTED, "%s archive is encrypted", name)
			->of_system = true;
	else if (reason == NULL || strstr(reason, "Unrecognized archive format") != NULL)
		stream_fail(&self->stream, ERRCODE_DATA_EXCEPTION, "%s archive is truncated or damaged",
					name);
	else
		stream_fail(&self->stream, ERRCODE_DATA_EXCEPTION, "%s archive cannot be read: %s", name,
					path_for_message(reason));
}

static la_ssize_t
read_from_stream(struct archive *archive, void *argument, const void **bytes)
{
	Container *self = argument;
	Stream *from = self->from;

	CHECK_FOR_INTERRUPTS();

	size_t count = stream_peek_some(from, stream_pending(from) > 0 ? 1 : STEP, STEP);
	size_t used = count;

	while (used > 0 && from->next[used - 1] == '\0')
		used--;
	if (used > 0)
		self->padding_from = self->position + (int64) used;
	*bytes = from->next;
	from->next += count;
	self->position += (int64) count;
	return (la_ssize_t) count;
}

static la_ssize_t
read_from_extent(struct archive *archive, void *argument, const void **bytes)
{
	Container *self = argument;
	size_t count;

	CHECK_FOR_INTERRUPTS();
	*bytes = cursor_at(&self->cursor, self->position, 1, &count);
	self->position += (int64) count;
	return self->cursor.has_failed ? ARCHIVE_FATAL : (la_ssize_t) count;
}

static la_int64_t
seek_in_extent(struct archive *archive, void *argument, la_int64_t offset, int whence)
{
	Container *self = argument;
	int64 size = self->cursor.extent.size;
	int64 base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self->position : size;

	if (offset < -base || offset > size - base)
		return ARCHIVE_FATAL;
	return self->position = base + offset;
}

static la_int64_t
skip_in_extent(struct archive *archive, void *argument, la_int64_t request)
{
	Container *self = argument;
	int64 count = Min(request, self->cursor.extent.size - self->position);

	self->position += count;
	return count;
}

static size_t
mapped_memory(void)
{
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
	return mallinfo2().hblkhd;
#else
	return 0;
#endif
}

/*
 * libarchive has no limit for an LZMA dictionary, nor does it tell the size. It allocates one
 * during a member's first read, and touches it only as text comes, so that is the time to see and
 * refuse.
 */
static size_t
produce(Stream *stream, char *into, size_t room)
{
	Container *self = (Container *) stream;
	bool watches = self->watches_memory && self->is_first_read;
	size_t before = watches ? mapped_memory() : 0;
	la_ssize_t count = archive_read_data(self->archive, into, Min(room, STEP));

	self->is_first_read = false;
	if (watches && mapped_memory() > before + MAX_DECODER_SIZE + OTHER_THREADS_MEMORY)
	{
		stream_fail(stream, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
					"%s data needs more than %d MB of memory to unpack", container_name(self->kind),
					MAX_DECODER_MB);
		return 0;
	}
	if (count < 0)
		fail(self);
	stream->finished = count <= 0;
	return Max(count, 0);
}

static void
create(Container *self, ContainerKind kind)
{
	container_close(self);
	self->kind = kind;
	self->from = NULL;
	self->position = self->padding_from = 0;
	self->watches_memory = false;
	stream_begin(&self->stream, produce);
	self->stream.finished = true;
	if ((self->archive = archive_read_new()) == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

void
container_open_tar(Container *self, Stream *from)
{
	create(self, CONTAINER_TAR);
	self->from = from;
	archive_read_support_format_tar(self->archive);
	if (archive_read_open(self->archive, self, NULL, read_from_stream, NULL) != ARCHIVE_OK)
		fail(self);
}

/* Reading a zip from its front would not notice a cut between members, so that is not offered. */
void
container_open(Container *self, ContainerKind kind, const Extent *extent)
{
	create(self, kind);
	cursor_begin(&self->cursor, extent);
	if (kind == CONTAINER_ZIP)
		archive_read_support_format_zip_seekable(self->archive);
	else
		archive_read_support_format_7zip(self->archive);
	archive_read_set_seek_callback(self->archive, seek_in_extent);
	if (archive_read_open2(self->archive, self, NULL, read_from_extent, skip_in_extent, NULL) !=
		ARCHIVE_OK)
		fail(self);
}

/*
 * libarchive stops at a block of zeros or at the end of the data, and minds neither what follows.
 */
static void
check_end_of_tar(Container *self)
{
	int64 end = archive_read_header_position(self->archive);
	const void *ignored;

	while (self->padding_from <= end && read_from_stream(self->archive, self, &ignored) > 0)
		;
	if (self->padding_from > end)
		stream_fail(&self->stream, ERRCODE_DATA_EXCEPTION,
					"tar archive cannot be read: data follows its end");
	else if (self->from->fault != NULL)
		stream_finish_like(&self->stream, self->from);
	else if (self->position < end + TAR_BLOCK)
		stream_fail(&self->stream, ERRCODE_DATA_EXCEPTION, "tar archive is truncated");
}

/* libarchive gives names in the locale's encoding, and drops those that do not fit it. */
static int
read_header(Container *self, struct archive_entry **header, const char **name)
{
	static locale_t utf8;
	volatile int result = ARCHIVE_FATAL;

	if (utf8 == (locale_t) 0)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t) 0);

	locale_t saved = uselocale(utf8);

	PG_TRY();
	{
		result = archive_read_next_header(self->archive, header);
		if (result == ARCHIVE_OK || result == ARCHIVE_WARN)
			*name = archive_entry_pathname(*header);
	}
	PG_FINALLY();
	{
		uselocale(saved);
	}
	PG_END_TRY();
	return result;
}

/* Where the name is not UTF-8 or the database lacks a character, only its ASCII is kept. */
static char *
name_in_database(const char *name)
{
	int size = (int) strlen(name);
	int encoding = GetDatabaseEncoding();
	char *copy = pstrdup(name);

	if (encoding == PG_SQL_ASCII || pg_verify_mbstr(PG_UTF8, name, size, true))
	{
		if (encoding == PG_UTF8 || encoding == PG_SQL_ASCII)
			return copy;

		Oid conversion = FindDefaultConversionProc(PG_UTF8, encoding);
		int room = size * MAX_CONVERSION_GROWTH + 1;
		char *converted = palloc(room);

		if (OidIsValid(conversion) &&
			pg_do_encoding_conversion_buf(conversion, PG_UTF8, encoding, (unsigned char *) copy,
										  size, (unsigned char *) converted, room, true) == size)
			return converted;
	}
	for (char *c = copy; *c != '\0'; c++)
		if (IS_HIGHBIT_SET(*c))
			*c = '?';
	return copy;
}

/* What was packed from standard input has the type of a pipe or socket, but has data. */
static bool
is_file(struct archive_entry *header)
{
	mode_t type = archive_entry_filetype(header);

	return type == AE_IFREG ||
		   (type != AE_IFDIR && type != AE_IFLNK && archive_entry_size(header) > 0);
}

bool
container_next(Container *self, Entry *entry)
{
	struct archive_entry *header = NULL;
	const char *name = NULL;

	CHECK_FOR_INTERRUPTS();
	if (self->stream.fault != NULL)
		return false;

	int result = read_header(self, &header, &name);

	stream_begin(&self->stream, produce);
	if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
	{
		self->stream.finished = true;
		if (result != ARCHIVE_EOF)
			fail(self);
		else if (self->kind == CONTAINER_TAR)
			check_end_of_tar(self);
		return false;
	}
	while (name != NULL && strncmp(name, "./", 2) == 0)
		name += 2;
	*entry = (Entry){
		.name = name_in_database(name != NULL ? name : "?"),
		.is_file = is_file(header),
		.is_hard_link = archive_entry_hardlink(header) != NULL,
		.is_encrypted = archive_entry_is_encrypted(header) != 0,
		.size = archive_entry_size(header),
		.data_offset = archive_filter_bytes(self->archive, 0),
	};
	self->is_first_read = true;
	return true;
}

void
container_close(Container *self)
{
	archive_read_free(self->archive);
	self->archive = NULL;
	cursor_release(&self->cursor);
}
