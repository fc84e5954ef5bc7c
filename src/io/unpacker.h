/* A thread that decompresses a file up to a batch ahead, while the backend does something else. */
#ifndef GPUXML_IO_UNPACKER_H
#define GPUXML_IO_UNPACKER_H

#include "device/device.h"
#include "io/codec.h"

typedef struct Unpacker Unpacker;

/* It lives in run->context, and must be stopped before that is freed. */
extern Unpacker *unpacker_create(const Run *run);

/* Lends it the codec and the file, until unpacker_stop(). Returns false if no thread can start. */
extern bool unpacker_start(Unpacker *self, Codec *codec, int file, int64 position);

/*
 * Waits for text, and gives some. Returns 0 once all is taken and the thread can go no further.
 * Sets `position` to the first byte of the file that the codec has not seen.
 */
extern size_t unpacker_take(Unpacker *self, char *into, size_t room, int64 *position);

/* It raises no error. */
extern void unpacker_stop(Unpacker *self);

#endif
