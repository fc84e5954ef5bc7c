/* The data of COPY FROM STDIN, as a Source. */
#ifndef GPUXML_API_COPY_CLIENT_H
#define GPUXML_API_COPY_CLIENT_H

#include "io/input.h"

typedef struct ClientStream ClientStream;

/* The client is asked for its data only when it is first read. */
extern ClientStream *client_stream_create(bool is_text);
extern Source *client_stream_source(ClientStream *stream);

/* Receives what was not read, since the client may yet call the copy off. */
extern void client_stream_finish(ClientStream *stream);

#endif
