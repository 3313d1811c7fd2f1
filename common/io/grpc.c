#include "common/io/grpc.h"

#include "common/base/grpc_wire.h"
#include "common/base/text.h"

#define LONGEST_TIMEOUT 99999999 /* the header has room for eight digits */
#define CODE_DEADLINE_EXCEEDED 4

struct GrpcCall {
    HttpTransfer transfer; /* first, so that the pool's callback can cast it */
    struct curl_slist *headers;
    const ProtobufCMessageDescriptor *reply_type;
    Millis timeout;
    Buf sent, received;
    GrpcStatus status;
    GrpcDone *done;
    void *user;
};

void grpc_cancel(GrpcCall *call)
{
    if (!call)
        return;
    http_release(&call->transfer);
    curl_slist_free_all(call->headers);
    buf_free(&call->sent);
    buf_free(&call->received);
    free(call);
}

static size_t on_header(char *data, size_t size, size_t length, void *user)
{
    grpc_note_header(&((GrpcCall *)user)->status, data, length);
    return length;
}

static size_t on_data(char *data, size_t size, size_t length, void *user)
{
    GrpcCall *call = user;
    if (call->received.length + length > GRPC_MAX_REPLY)
        return 0;
    buf_add(&call->received, data, length);
    return length;
}

static int read_reply(const GrpcCall *call, CURLcode code, ProtobufCMessage **out, Error *error)
{
    const uint8_t *data;
    size_t length;
    if (code == CURLE_COULDNT_CONNECT)
        return error_set(error, -ECONNREFUSED, "nothing listens on the socket");
    if (code == CURLE_OPERATION_TIMEDOUT ||
        (call->status.given && call->status.code == CODE_DEADLINE_EXCEEDED))
        return error_set(error, -ETIMEDOUT, "no answer within %s", duration_text(call->timeout).text);
    if (code == CURLE_WRITE_ERROR)
        return error_set(error, -EMSGSIZE, "the reply is over the limit of %zu bytes", GRPC_MAX_REPLY);
    /* A server may reset the stream once it has sent its status. */
    if (code != CURLE_OK && !call->status.given)
        return error_set(error, -ECONNRESET, "%s", http_problem(&call->transfer, code));
    int r = grpc_message(&call->status, &call->received, &data, &length, error);
    if (r == 0 && call->reply_type &&
        !(*out = protobuf_c_message_unpack(call->reply_type, NULL, length, data)))
        return error_set(error, -EBADMSG, "the reply is no %s", call->reply_type->short_name);
    return r;
}

static void on_done(HttpTransfer *transfer, CURLcode code)
{
    GrpcCall *call = (GrpcCall *)transfer;
    ProtobufCMessage *message = NULL;
    GrpcReply reply = {0};
    reply.result = read_reply(call, code, &message, &reply.error);
    reply.message = message;
    call->done(call->user, &reply);
    protobuf_c_message_free_unpacked(message, NULL);
    grpc_cancel(call);
}

static void pack(const ProtobufCMessage *message, Buf *out)
{
    size_t length = message ? protobuf_c_message_get_packed_size(message) : 0;
    autofree uint8_t *packed = xmalloc(length + 1);
    grpc_add_prefix(out, length);
    buf_add(out, packed, message ? protobuf_c_message_pack(message, packed) : 0);
}

GrpcCall *grpc_call(HttpPool *pool, const GrpcRequest *request, GrpcDone *done, void *user)
{
    GrpcCall *call = NEW(GrpcCall);
    *call = (GrpcCall){.transfer.done = on_done,
                       .reply_type = request->reply,
                       .timeout = MIN(MAX(request->timeout, 1), LONGEST_TIMEOUT),
                       .done = done,
                       .user = user};
    autofree char *url = xformat("http://localhost%s", request->method),
                  *deadline = xformat("grpc-timeout: %lldm", (long long)call->timeout);
    const char *const headers[] = {"content-type: application/grpc", "te: trailers", deadline};
    for (size_t i = 0; i < COUNT(headers); i++)
        call->headers = curl_slist_append(call->headers, headers[i]);
    pack(request->request, &call->sent);

    http_prepare(&call->transfer, url);
    CURL *easy = call->transfer.easy;
    curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, request->socket);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE);
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)call->timeout);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call->sent.data);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)call->sent.length);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    http_start(pool, &call->transfer);
    return call;
}
