#include "common/api/labels.h"
#include "common/base/text.h"
#include "common/io/address.h"
#include "tests/unit/support.h"

#include <signal.h>

static void escaping_keeps_text_and_defuses_the_rest(void **state)
{
    static const char *const cases[][2] = {
        {"plain \\ naïve 日本", "plain \\ naïve 日本"},
        {"\033[2J\n\177", "\\x1b[2J\\x0a\\x7f"},
        {"\302\233", "\\xc2\\x9b"}, /* CSI */
        {"\342\200\256",
         "\\xe2\\x80\\xae"}, /* NOLINT(misc-misleading-bidirectional): right-to-left override */
        {"\300\257\355\240\200\346", "\\xc0\\xaf\\xed\\xa0\\x80\\xe6"}, /* overlong, a surrogate, cut short */
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char once[100], twice[100];
        ESCAPE(once, cases[i][0]);
        ESCAPE(twice, once);
        assert_string_equal(once, cases[i][1]);
        assert_string_equal(twice, once);
    }
}

static void text_is_never_cut_inside_a_character(void **state)
{
    char small[6];
    COPY(small, "abc日本");
    assert_string_equal(small, "abc");
    FORMAT(small, "%s", "abcd日");
    assert_string_equal(small, "abcd");
}

static void durations_are_read_as_go_reads_them(void **state)
{
    static const struct {
        const char *text;
        Millis value;
    } good[] = {{"1m30s", 90000}, {"1.5s", 1500}, {"250ms", 250}, {"2h", 7200000}, {"0", 0}};
    static const char *const bad[] = {"",      "10",   "-1s", "1 s", "1e3s",
                                      "0x10s", "infs", "s",   "1d",  "99999999999h"};
    Millis value;
    for (size_t i = 0; i < COUNT(good); i++) {
        assert_int_equal(duration_parse(good[i].text, &value), 0);
        assert_int_equal(value, good[i].value);
    }
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_true(duration_parse(bad[i], &value) < 0);
    assert_string_equal(duration_text(90000).text, "1m30s");
}

static void timestamps_keep_their_fraction_and_zone(void **state)
{
    int64_t value;
    assert_int_equal(timestamp_parse("2026-01-02T05:04:05.678901+02:00", &value), 0);
    assert_string_equal(timestamp_text(value).text, "2026-01-02T03:04:05.678000Z");
    assert_true(timestamp_parse("2026-01-02T03:04:05", &value) < 0);
}

static void signals_are_read_in_every_spelling(void **state)
{
    assert_int_equal(signal_parse("SIGQUIT"), SIGQUIT);
    assert_int_equal(signal_parse("winch"), SIGWINCH);
    assert_int_equal(signal_parse("15"), SIGTERM);
    assert_int_equal(signal_parse("SIGRTMIN+3"), 37);
    assert_int_equal(signal_parse("SIGRTMAX-1"), 63);
    assert_int_equal(signal_parse("") + signal_parse("65") + signal_parse("-9") + signal_parse("SIGNOPE"), 0);
}

static void base64_goes_both_ways(void **state)
{
    autobuf Buf data = {0}, text = {0};
    assert_int_equal(base64_decode("TGlmZ\r\n WJvYXQ=\n", &data), 0);
    assert_string_equal(data.data, "Lifeboat");
    base64_encode(&text, &data);
    assert_string_equal(text.data, "TGlmZWJvYXQ=");
    assert_true(base64_decode("TGlm*", &data) < 0);
}

static void json_is_strict_and_a_nul_cuts_nothing(void **state)
{
    static const char text[] = "{\"a\":\"x\\u0000y\",\"b\":\"\\\\u0000\",\"big\":1e300}\n";
    autojson cJSON *json = json_parse(text, strlen(text));
    assert_string_equal(json_text(json, "a"), "x\357\277\275y");
    assert_string_equal(json_text(json, "b"), "\\u0000");
    assert_string_equal(json_text(json, "A"), "");
    assert_int_equal(json_int(json, "big", -1), -1);
    assert_null(json_parse("{} junk", 7));
}

static void addresses_are_numeric(void **state)
{
    Address address;
    assert_int_equal(address_parse("127.0.0.1:80", &address) | address_parse("[::1]:80", &address) |
                         address_parse(":80", &address),
                     0);
    assert_true(address_parse("example.com:80", &address) < 0 && address_parse("::1:80", &address) < 0 &&
                address_parse(":0", &address) < 0);
}

static void selectors_match_as_the_api_server_does(void **state)
{
    autojson cJSON *labels = json_of("{'app':'web','empty':''}");
    autojson cJSON *yes = json_of("{'matchLabels':{'empty':''},'matchExpressions':[{'key':'tier','operator':'"
                                  "NotIn','values':['db']}]}");
    autojson cJSON *no =
        json_of("{'matchExpressions':[{'key':'app','operator':'Unheard','values':['web']}]}");
    autofree char *packed = labels_pack(labels);
    assert_true(selector_matches(yes, packed));
    assert_false(selector_matches(no, packed));
    assert_false(selector_matches(NULL, packed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escaping_keeps_text_and_defuses_the_rest),
        cmocka_unit_test(text_is_never_cut_inside_a_character),
        cmocka_unit_test(durations_are_read_as_go_reads_them),
        cmocka_unit_test(timestamps_keep_their_fraction_and_zone),
        cmocka_unit_test(signals_are_read_in_every_spelling),
        cmocka_unit_test(base64_goes_both_ways),
        cmocka_unit_test(json_is_strict_and_a_nul_cuts_nothing),
        cmocka_unit_test(addresses_are_numeric),
        cmocka_unit_test(selectors_match_as_the_api_server_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
