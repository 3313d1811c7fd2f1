#include "common/base/sieve.h"

enum {
    MAX_DEPTH = 64,
    PLAIN_DEPTH = 2, /* of an object's metadata, spec and status */
};

static void emit(Sieve *sieve, char c)
{
    buf_add(&sieve->rest, &c, 1);
}

static void cut_back(Sieve *sieve, size_t length)
{
    sieve->rest.length = length;
    if (sieve->rest.data)
        sieve->rest.data[length] = '\0';
}

static bool ends_in(const Sieve *sieve, const char *characters)
{
    return sieve->rest.length && strchr(characters, sieve->rest.data[sieve->rest.length - 1]);
}

static const char *current_key(const Sieve *sieve)
{
    return buf_text(&sieve->rest) + MIN(sieve->member_start, sieve->rest.length);
}

static int depth_in_object(const Sieve *sieve)
{
    return sieve->in_object ? sieve->depth - (int)sieve->shape : 0;
}

/* Returns how many times over its limits the object is. */
static size_t excess(Sieve *sieve)
{
    if (!sieve->in_object || !(sieve->trim & TRIM_SIZE))
        return 0;
    size_t times =
        MAX((sieve->rest.length - sieve->object_start) / SIEVE_MAX_BYTES, sieve->values / SIEVE_MAX_VALUES);
    sieve->too_large |= times > 0 || depth_in_object(sieve) >= MAX_DEPTH;
    return MAX(times, sieve->too_large);
}

/* Not within a character, nor between the halves of a surrogate pair. */
static bool may_cut_before(const Sieve *sieve, char c)
{
    const char *last = sieve->rest.data + sieve->rest.length - strlen("\\ud800");
    return !sieve->escape && ((unsigned char)c & 0xc0) != 0x80 &&
           !(strncasecmp(last, "\\ud", 3) == 0 && strchr("89abAB", last[3]));
}

/* Returns how much of the data belongs to the string, with its closing quote. */
static size_t take_string(Sieve *sieve, const char *data, size_t length)
{
    bool keeping = !sieve->skip_until && !sieve->cutting;
    size_t so_far = sieve->rest.length - sieve->string_start, used = 0;
    if (keeping && sieve->in_object && sieve->trim & TRIM_SIZE) {
        sieve->cutting = so_far >= SIEVE_MAX_STRING && may_cut_before(sieve, *data);
        keeping = !sieve->cutting;
        if (keeping)
            length = MIN(length, so_far < SIEVE_MAX_STRING ? SIEVE_MAX_STRING - so_far : 1);
    }
    int escape = sieve->escape;
    for (; used < length && (escape || data[used] != '"'); used++)
        escape = escape < 0 ? 4 * (data[used] == 'u') : escape ? escape - 1 : -(data[used] == '\\');
    sieve->escape = escape;
    if (keeping)
        buf_add(&sieve->rest, data, used);
    if (used == length)
        return used;
    sieve->in_string = sieve->cutting = false;
    if (!sieve->skip_until)
        emit(sieve, '"');
    return used + 1;
}

/* A label may have one of these names too, but its value is a string. */
static bool is_unused(const Sieve *sieve)
{
    static const char *const keys[] = {
        "\"fieldsV1\":", "\"env\":", "\"args\":", "\"command\":", "\"images\":"};
    return sieve->in_object && sieve->trim & TRIM_UNUSED && LOOKUP(keys, current_key(sieve), -1) >= 0;
}

static void open_bracket(Sieve *sieve, char c)
{
    if (!sieve->skip_until &&
        (is_unused(sieve) || (excess(sieve) && depth_in_object(sieve) >= PLAIN_DEPTH))) {
        cut_back(sieve, MIN(sieve->member_start, sieve->rest.length));
        sieve->skip_until = sieve->depth + 1;
        sieve->keep_closing = false;
    }
    if (!sieve->skip_until) {
        if (sieve->depth == 1)
            sieve->in_items = streq(current_key(sieve), "\"items\":");
        if (sieve->depth == (int)sieve->shape && c == '{' &&
            (sieve->shape != SHAPE_LIST || sieve->in_items)) {
            sieve->in_object = true;
            sieve->too_large = false;
            sieve->object_start = sieve->rest.length;
            sieve->values = 0;
        }
        emit(sieve, c);
        sieve->member_start = sieve->rest.length;
        sieve->values++;
    }
    sieve->depth++;
}

static void move_to_lines(Sieve *sieve, size_t from)
{
    buf_add(&sieve->lines, buf_text(&sieve->rest) + from, sieve->rest.length - from);
    buf_add(&sieve->lines, "\n", 1);
    cut_back(sieve, from);
}

static void close_bracket(Sieve *sieve, char c)
{
    bool ends_skip = sieve->skip_until == sieve->depth;
    bool ends_object = depth_in_object(sieve) == 1;
    sieve->depth--;
    if (ends_skip)
        sieve->skip_until = 0;
    if (sieve->skip_until || (ends_skip && !sieve->keep_closing))
        return;
    if (ends_in(sieve, ",")) /* what followed it was dropped */
        cut_back(sieve, sieve->rest.length - 1);
    if (ends_object && sieve->too_large)
        buf_printf(&sieve->rest, "%s\"" TOO_LARGE "\":true", ends_in(sieve, "{") ? "" : ",");
    emit(sieve, c);
    sieve->in_object &= !ends_object;
    if (ends_object && sieve->split)
        move_to_lines(sieve, sieve->object_start);
}

static void next_member(Sieve *sieve)
{
    size_t times = excess(sieve);
    if (times > 1 || (times && depth_in_object(sieve) > PLAIN_DEPTH)) {
        sieve->skip_until = sieve->depth;
        sieve->keep_closing = true;
        return;
    }
    if (!ends_in(sieve, ",[{"))
        emit(sieve, ',');
    sieve->member_start = sieve->rest.length;
    sieve->values++;
}

static void take_character(Sieve *sieve, char c)
{
    if (c == '{' || c == '[') {
        open_bracket(sieve, c);
    } else if (sieve->depth == 0) { /* between events, or in a page that is no JSON */
        if (c == '\n' && sieve->shape == SHAPE_EVENTS)
            move_to_lines(sieve, 0);
        else
            emit(sieve, c);
    } else if (c == '}' || c == ']') {
        close_bracket(sieve, c);
    } else if (c == '"') {
        sieve->in_string = true;
        if (!sieve->skip_until)
            emit(sieve, c);
        sieve->string_start = sieve->rest.length;
    } else if (c == '\n' && sieve->shape == SHAPE_EVENTS) { /* an event that is broken off */
        move_to_lines(sieve, 0);
        *sieve =
            (Sieve){.shape = sieve->shape, .trim = sieve->trim, .lines = sieve->lines, .rest = sieve->rest};
    } else if (c == ',' && !sieve->skip_until) {
        next_member(sieve);
    } else if (!sieve->skip_until && c != ' ' && c != '\n' && c != '\t' && c != '\r') {
        emit(sieve, c);
    }
}

void sieve_feed(Sieve *sieve, const char *data, size_t length)
{
    for (size_t used = 0; used < length;)
        if (sieve->in_string)
            used += take_string(sieve, data + used, length - used);
        else
            take_character(sieve, data[used++]);
}

void sieve_free(Sieve *sieve)
{
    buf_free(&sieve->lines);
    buf_free(&sieve->rest);
}
