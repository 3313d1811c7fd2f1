#include "common/base/grpc_wire.h"

#include "common/base/text.h"

#include <curl/curl.h>

/* A flag for compression, and the length in four bytes, the highest first. */
enum {
    PREFIX_SIZE = 5
};

void grpc_add_prefix(Buf *out, size_t length)
{
    const uint8_t prefix[PREFIX_SIZE] = {0, length >> 24, length >> 16, length >> 8, length};
    buf_add(out, prefix, sizeof prefix);
}

void grpc_note_header(GrpcStatus *status, const char *line, size_t length)
{
    autofree char *text = xformat("%.*s", (int)MIN(length, 3 * sizeof status->message), line);
    text[strcspn(text, "\r\n")] = '\0';
    const char *code = after_prefix(text, "grpc-status: "), *message = after_prefix(text, "grpc-message: ");
    if (code)
        status->given = parse_integer(code, &status->code) == 0;
    char *decoded = message ? curl_easy_unescape(NULL, message, 0, NULL) : NULL;
    if (decoded)
        ESCAPE(status->message, decoded);
    curl_free(decoded);
}

int grpc_message(const GrpcStatus *status, const Buf *body, const uint8_t **out, size_t *length, Error *error)
{
    const uint8_t *data = (const uint8_t *)body->data;
    if (!status->given)
        return error_set(error, -EBADMSG, "the reply has no gRPC status");
    if (status->code)
        return error_set(error, -EREMOTEIO, "%s (gRPC code %lld)",
                         *status->message ? status->message : "it failed", (long long)status->code);
    if (body->length < PREFIX_SIZE || data[0] ||
        ((size_t)data[1] << 24 | (size_t)data[2] << 16 | (size_t)data[3] << 8 | data[4]) !=
            body->length - PREFIX_SIZE)
        return error_set(error, -EBADMSG, "the reply is not one plain gRPC message");
    *out = data + PREFIX_SIZE;
    *length = body->length - PREFIX_SIZE;
    return 0;
}
