/* The server's side of the copy-in protocol. */
#include "postgres.h"

/* libpq.h would need Kerberos's and OpenSSL's headers, for struct Port, which is not used here. */
#undef ENABLE_GSS
#undef USE_OPENSSL
#include "libpq/libpq.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"

#include "api/copy_client.h"

/* In text mode the last bytes wait for the end, where they may turn out to be "\n\\.\r\n". */
#define HELD_BACK 5

/* How a driver begins when it writes rows, rather than bytes, to a binary copy. */
static const char binary_signature[] = "PGCOPY\n\377\r\n";

struct ClientStream
{
	bool is_text;
	bool has_begun;
	bool has_data;
	bool has_ended;
	StringInfoData message;
	StringInfoData pending; /* from its cursor on */
};

ClientStream *
client_stream_create(bool is_text)
{
	ClientStream *stream = palloc0(sizeof(ClientStream));

	if (whereToSendOutput != DestRemote)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("COPY FROM STDIN in this format needs a client connection"));
	stream->is_text = is_text;
	initStringInfo(&stream->message);
	initStringInfo(&stream->pending);
	return stream;
}

/* Sends CopyInResponse. The stream is one document, so it announces one column. */
static void
ask_for_data(ClientStream *stream)
{
	StringInfoData response;

	pq_beginmessage(&response, 'G');
	pq_sendbyte(&response, !stream->is_text);
	pq_sendint16(&response, 1);
	pq_sendint16(&response, !stream->is_text);
	pq_endmessage(&response);
	pq_flush();
	stream->has_begun = true;
}

/* A cancel in the middle of a message would lose the protocol's place, so it waits. */
static int
receive_message(StringInfo message)
{
	HOLD_CANCEL_INTERRUPTS();
	pq_startmsgread();

	int type = pq_getbyte();

	if (type != EOF && (type == '\0' || strchr("dcfHS", type) == NULL))
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("unexpected message type 0x%02X during COPY from stdin", type));
	if (type == EOF ||
		pq_getmessage(message, type == 'd' ? PQ_LARGE_MESSAGE_LIMIT : PQ_SMALL_MESSAGE_LIMIT) != 0)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("unexpected EOF on client connection with an open transaction"));
	RESUME_CANCEL_INTERRUPTS();
	CHECK_FOR_INTERRUPTS();
	return type;
}

static void
take_data(ClientStream *stream)
{
	StringInfo pending = &stream->pending;
	StringInfoData message = stream->message;

	if (!stream->has_data && message.len >= (int) sizeof(binary_signature) &&
		memcmp(message.data, binary_signature, sizeof(binary_signature)) == 0)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("the client sent rows in COPY's binary format"),
				errhint("Send the bytes of the file itself."));
	stream->has_data |= message.len > 0;
	if (pending->cursor == pending->len)
	{
		stream->message = *pending;
		*pending = message;
		return;
	}
	pending->len -= pending->cursor;
	memmove(pending->data, pending->data + pending->cursor, pending->len);
	pending->cursor = 0;
	appendBinaryStringInfo(pending, message.data, message.len);
}

/* Before version 18, psql sends the line \. that ends the data in a script. */
static void
drop_end_marker(StringInfo pending)
{
	const char *begin = pending->data + pending->cursor;
	const char *end = pending->data + pending->len;

	end -= end > begin && end[-1] == '\n';
	end -= end > begin && end[-1] == '\r';
	if (end - begin >= 2 && memcmp(end - 2, "\\.", 2) == 0 && (end - begin == 2 || end[-3] == '\n'))
		pending->len = (int) (end - 2 - pending->data);
}

/* Flush and Sync are ignored, as in any COPY. */
static void
receive(ClientStream *stream)
{
	if (!stream->has_begun)
		ask_for_data(stream);

	int type = receive_message(&stream->message);

	if (type == 'f')
		ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
				errmsg("COPY from stdin failed: %s", pq_getmsgstring(&stream->message)));
	if (type == 'd')
		take_data(stream);
	stream->has_ended = type == 'c';
	if (stream->has_ended && stream->is_text)
		drop_end_marker(&stream->pending);
}

static size_t
read_stream(void *argument, char *into, size_t size)
{
	ClientStream *stream = argument;
	StringInfo pending = &stream->pending;
	int held = stream->is_text ? HELD_BACK : 0;

	while (!stream->has_ended && pending->len - pending->cursor <= held)
		receive(stream);
	size = Min(size, (size_t) (pending->len - pending->cursor - (stream->has_ended ? 0 : held)));
	pq_copymsgbytes(pending, into, (int) size);
	return size;
}

Source *
client_stream_source(ClientStream *stream)
{
	return source_from_callback(read_stream, stream);
}

void
client_stream_finish(ClientStream *stream)
{
	while (!stream->has_ended)
	{
		stream->pending.cursor = stream->pending.len;
		receive(stream);
	}
}
