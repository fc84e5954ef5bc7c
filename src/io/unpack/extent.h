/* Stored bytes that any thread may read, at any offset. */
#ifndef GPUXML_IO_UNPACK_EXTENT_H
#define GPUXML_IO_UNPACK_EXTENT_H

/* The most that a cursor shows at once. */
#define CURSOR_SIZE ((size_t) 128 * 1024)

/* A task gets a copy of this, so the backend can add to a ring meanwhile without a lock. */
typedef struct Extent
{
	const char *bytes; /* or NULL for a file */
	int file;
	int64 start; /* within either */
	int64 size;
	size_t ring_size; /* if not 0, `bytes` holds just this many of the latest */
	bool is_growing;
} Extent;

typedef struct Cursor
{
	Extent extent;
	uint8 *buffer; /* from malloc(), on first use */
	int64 offset;  /* of what the buffer holds */
	size_t size;
	bool has_failed;
	int error; /* an errno, or 0 if the file shrank */
} Cursor;

static inline Extent
extent_part(const Extent *whole, int64 offset, int64 size)
{
	return (Extent){
		.bytes = whole->bytes, .file = whole->file, .start = whole->start + offset, .size = size};
}

/* Points a cursor, which is zeroed or was used before, at other bytes. */
extern void cursor_begin(Cursor *self, const Extent *extent);

/*
 * Shows the bytes from `offset` on, until the next call. There are at least `wanted`, unless the
 * extent ends first or the cursor has failed.
 */
extern const uint8 *cursor_at(Cursor *self, int64 offset, size_t wanted, size_t *count);

/* Why it failed, for a message. Only the backend may ask. */
extern const char *cursor_failure(const Cursor *self);

extern void cursor_release(Cursor *self);

static inline uint32
load_16(const uint8 *bytes)
{
	return bytes[0] | bytes[1] << 8;
}

static inline uint32
load_32(const uint8 *bytes)
{
	return load_16(bytes) | load_16(bytes + 2) << 16;
}

#endif
