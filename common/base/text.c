#include "common/base/text.h"

#include <ctype.h>
#include <curl/curl.h>
#include <openssl/evp.h>
#include <signal.h>
#include <time.h>

const char *after_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && streq(text + length - tail, suffix);
}

int parse_integer(const char *text, int64_t *out)
{
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (errno || end == text || *end)
        return -EINVAL;
    *out = value;
    return 0;
}

/* The length of the character at `text` if it is safe to show, or else 0. */
static size_t printable_length(const unsigned char *text, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (*text < 0x80)
        return *text >= 0x20 && *text != 0x7f;
    size_t length = *text >= 0xf8 ? 0 : *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : *text >= 0xc0 ? 2 : 0;
    if (length == 0 || length > available)
        return 0;
    uint32_t code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool invalid = code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff);
    bool moves_text = code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
                      (code >= 0x2066 && code <= 0x2069);
    return invalid || moves_text ? 0 : length;
}

void text_escape(Buf *out, const char *text, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)text;
    for (size_t i = 0; i < length;) {
        size_t run = printable_length(bytes + i, length - i);
        if (run > 0)
            buf_add(out, bytes + i, run);
        else
            buf_printf(out, "\\x%02x", bytes[i]);
        i += MAX(run, 1);
    }
}

void escape_into(char *out, size_t size, const char *text)
{
    autobuf Buf escaped = {0};
    text_escape(&escaped, text, strnlen(text, size));
    copy_text(out, size, buf_text(&escaped));
}

void url_encode(Buf *out, const char *text)
{
    char *encoded = curl_easy_escape(NULL, text, 0);
    buf_printf(out, "%s", encoded);
    curl_free(encoded);
}

void base64_encode(Buf *out, const Buf *data)
{
    autofree unsigned char *text = xmalloc(EVP_ENCODE_LENGTH(data->length));
    buf_add(out, text, (size_t)EVP_EncodeBlock(text, (const unsigned char *)data->data, (int)data->length));
}

void sha256_hex(Buf *out, const char *text)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    EVP_Digest(text, strlen(text), digest, &length, EVP_sha256(), NULL);
    for (unsigned i = 0; i < length; i++)
        buf_printf(out, "%02x", digest[i]);
}

int base64_decode(const char *text, Buf *out)
{
    int length = (int)strlen(text), body = 0, tail = 0;
    autofree unsigned char *data = xmalloc(EVP_DECODE_LENGTH(length));
    EVP_ENCODE_CTX *context = EVP_ENCODE_CTX_new();
    EVP_DecodeInit(context);
    bool valid = EVP_DecodeUpdate(context, data, &body, (const unsigned char *)text, length) >= 0 &&
                 EVP_DecodeFinal(context, data + body, &tail) >= 0;
    EVP_ENCODE_CTX_free(context);
    if (valid)
        buf_add(out, data, (size_t)body + (size_t)tail);
    return valid ? 0 : -EINVAL;
}

int duration_parse(const char *text, Millis *out)
{
    static const struct {
        const char *name;
        double length;
    } units[] = {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}};
    double total = 0;

    if (streq(text, "0"))
        text = "0s";
    do {
        char *end;
        double value = strtod(text, &end);
        if (end == text || end != text + strspn(text, "0123456789."))
            return -EINVAL;
        size_t unit = 0;
        while (unit < COUNT(units) && !(text = after_prefix(end, units[unit].name)))
            unit++;
        if (!text)
            return -EINVAL;
        total += value * units[unit].length;
    } while (*text);
    if (total > 1e12)
        return -ERANGE;
    *out = (Millis)(total + 0.5); /* NOLINT(bugprone-incorrect-roundings): never negative */
    return 0;
}

ShortText duration_text(Millis duration)
{
    ShortText out;
    long long seconds = duration / 1000;
    if (duration < 1000)
        FORMAT(out.text, "%lldms", (long long)duration);
    else if (seconds < 60 && duration % 1000 >= 100)
        FORMAT(out.text, "%lld.%llds", seconds, (long long)duration % 1000 / 100);
    else if (seconds < 60)
        FORMAT(out.text, "%llds", seconds);
    else if (seconds < 3600 && seconds % 60)
        FORMAT(out.text, "%lldm%llds", seconds / 60, seconds % 60);
    else if (seconds < 3600)
        FORMAT(out.text, "%lldm", seconds / 60);
    else if (seconds % 3600 >= 60)
        FORMAT(out.text, "%lldh%lldm", seconds / 3600, seconds % 3600 / 60);
    else
        FORMAT(out.text, "%lldh", seconds / 3600);
    return out;
}

int timestamp_parse(const char *text, int64_t *out)
{
    struct tm date = {0}, zone = {0};
    int64_t fraction = 0;
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &date);
    if (!rest)
        return -EINVAL;
    if (*rest == '.')
        for (int64_t weight = 100; isdigit((unsigned char)*++rest); weight /= 10)
            fraction += (*rest - '0') * weight;
    rest = strptime(rest, "%z", &zone);
    if (!rest || *rest)
        return -EINVAL;
    *out = SECONDS(timegm(&date) - zone.tm_gmtoff) + fraction;
    return 0;
}

ShortText timestamp_text(int64_t epoch_ms)
{
    ShortText out = {""};
    struct tm date;
    time_t seconds = MAX(epoch_ms, 0) / 1000;
    size_t length = gmtime_r(&seconds, &date) ? strftime(out.text, sizeof out.text, "%FT%T", &date) : 0;
    format_text(out.text + length, sizeof out.text - length, ".%03d000Z", (int)(MAX(epoch_ms, 0) % 1000));
    return out;
}

/* Container runtimes number the real-time signals as glibc does, whichever C library we run on. */
enum {
    REALTIME_FIRST = 34,
    REALTIME_LAST = 64
};

ShortText count_text(size_t count, const char *noun)
{
    ShortText out;
    FORMAT(out.text, "%zu %s%s", count, noun, count == 1 ? "" : "s");
    return out;
}

ShortText signal_text(int signal)
{
    ShortText out;
    const char *name = signal > 0 ? sigabbrev_np(signal) : NULL;
    if (name)
        FORMAT(out.text, "SIG%s", name);
    else if (signal >= REALTIME_FIRST && signal <= REALTIME_LAST)
        FORMAT(out.text, "SIGRTMIN+%d", signal - REALTIME_FIRST);
    else
        FORMAT(out.text, "signal %d", signal);
    return out;
}

int signal_parse(const char *text)
{
    int64_t number = 0;
    if (strncasecmp(text, "SIG", 3) == 0)
        text += 3;
    for (int signal = 1; signal < 32; signal++)
        if (sigabbrev_np(signal) && strcasecmp(text, sigabbrev_np(signal)) == 0)
            return signal;
    int base = strncasecmp(text, "RTMIN", 5) == 0   ? REALTIME_FIRST
               : strncasecmp(text, "RTMAX", 5) == 0 ? REALTIME_LAST
                                                    : 0;
    if (base)
        text += 5;
    if ((*text && parse_integer(text, &number) < 0) || number < 1 - base || number > REALTIME_LAST - base)
        return 0;
    return base + (int)number;
}

bool is_object_name(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-.");
    return length > 0 && length < NAME_SIZE && !text[length] && isalnum((unsigned char)text[0]) &&
           isalnum((unsigned char)text[length - 1]);
}

size_t edit_distance(const char *a, const char *b)
{
    size_t row[LABEL_SIZE + 1], length = strnlen(b, LABEL_SIZE);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < LABEL_SIZE; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

/* People type the start of a long, generated name, so that is as near as one slip. */
void nearest_weigh(Nearest *nearest, const char *candidate)
{
    size_t distance =
        after_prefix(candidate, nearest->wanted) ? 1 : edit_distance(nearest->wanted, candidate);
    if (*nearest->name && distance >= nearest->distance)
        return;
    COPY(nearest->name, candidate);
    nearest->distance = distance;
}

uint32_t text_hash(const char *text)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash;
}
