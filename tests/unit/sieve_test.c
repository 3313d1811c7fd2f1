#include "common/base/sieve.h"
#include "tests/unit/support.h"

/* Feeds it whole and a byte at a time, which must give the same. The caller frees the sieve. */
static Sieve sieved(Shape shape, const char *text)
{
    Sieve whole = {.shape = shape, .trim = TRIM_BOTH, .split = shape == SHAPE_LIST};
    AUTO(sieve_free) Sieve bytewise = whole;
    sieve_feed(&whole, text, strlen(text));
    for (const char *c = text; *c; c++)
        sieve_feed(&bytewise, c, 1);
    assert_string_equal(buf_text(&whole.lines), buf_text(&bytewise.lines));
    assert_string_equal(buf_text(&whole.rest), buf_text(&bytewise.rest));
    return whole;
}

static char *repeated(const char *before, const char *part, size_t count, const char *after)
{
    Buf text = {0};
    buf_printf(&text, "%s", before);
    for (size_t i = 0; i < count; i++)
        buf_printf(&text, "%s", part);
    buf_printf(&text, "%s", after);
    return buf_take(&text);
}

static cJSON *sieved_object(const char *text)
{
    AUTO(sieve_free) Sieve sieve = sieved(SHAPE_OBJECT, text);
    cJSON *object = json_parse(sieve.rest.data, sieve.rest.length);
    assert_non_null(object);
    return object;
}

static void a_list_is_split_and_unused_parts_are_dropped(void **state)
{
    AUTO(sieve_free)
    Sieve sieve = sieved(SHAPE_LIST, "{\"x\": [{}], \"items\": [{\"env\": [\"]\\\"\"], \"a\": \"} b\"},\n"
                                     "{\"labels\": {\"env\": \"prod\"}, \"args\": []}], \"kind\": \"List\"}");
    assert_string_equal(sieve.lines.data, "{\"a\":\"} b\"}\n{\"labels\":{\"env\":\"prod\"}}\n");
    assert_string_equal(sieve.rest.data, "{\"x\":[{}],\"items\":[],\"kind\":\"List\"}");
}

static void what_is_no_json_comes_through_for_the_error_message(void **state)
{
    AUTO(sieve_free)
    Sieve sieve = sieved(SHAPE_EVENTS, "{\"object\": {\n<b>Sign in, please</b>\n{\"a\": 1}\n");
    assert_string_equal(sieve.lines.data, "{\"object\":{\n<b>Sign in, please</b>\n{\"a\":1}\n");
}

static void a_long_string_is_cut_between_characters(void **state)
{
    static const char *const characters[] = {"x", "\\u003c", "\\\\", "\xe2\x82\xac", "\\ud83d\\ude00"};
    for (size_t i = 0; i < COUNT(characters); i++) {
        autofree char *text = repeated("{\"a\": \"xxxx", characters[i], 20000, "\", \"b\": 1}");
        autojson cJSON *object = sieved_object(text);
        assert_in_range(strlen(json_text(object, "a")), 1000, SIEVE_MAX_STRING + 4);
        assert_true(json_int(object, "b", 0) == 1 && !json_flag(object, TOO_LARGE));
    }
}

static void an_object_over_a_limit_is_marked_and_keeps_its_identity(void **state)
{
    autofree char *string = repeated("\"", "x", 10000, "\",");
    const char *const parts[] = {"0,", "{\"a\":[1]},", string};
    for (size_t i = 0; i < COUNT(parts); i++) {
        autofree char *text =
            repeated("{\"metadata\": {\"list\": [", parts[i], i == 2 ? 100 : 50000,
                     "0], \"labels\": {\"a\": \"b\"}, \"uid\": \"u\"}, \"spec\": {\"nodeName\": \"n\"}}");
        autojson cJSON *object = sieved_object(text);
        autofree char *kept = json_print(object);
        assert_true(json_flag(object, TOO_LARGE));
        assert_in_range(strlen(kept), 1, SIEVE_MAX_BYTES + 2 * SIEVE_MAX_STRING);
        assert_string_equal(json_text(object, "metadata.uid"), "u");
        assert_string_equal(json_text(object, "spec.nodeName"), "n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_is_split_and_unused_parts_are_dropped),
        cmocka_unit_test(what_is_no_json_comes_through_for_the_error_message),
        cmocka_unit_test(a_long_string_is_cut_between_characters),
        cmocka_unit_test(an_object_over_a_limit_is_marked_and_keeps_its_identity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
