/* What the agent reads on its way to the runtime: the kubelet's flags, gRPC's framing, and a preStop hook. */
#include "agent/host/kubelet_setup.h"
#include "agent/pods/core/pre_stop.h"
#include "common/base/grpc_wire.h"
#include "tests/unit/support.h"

static void a_flag_is_found_in_both_forms_and_the_last_one_wins(void **state)
{
    char words[] = "kubelet\0--root-dir\0/a\0--config-dir=/b\0--root-dir=/c\0--config";
    Buf line = {.data = words, .length = sizeof words};
    assert_string_equal(command_line_flag(&line, "--root-dir"), "/c");
    assert_string_equal(command_line_flag(&line, "--config-dir"), "/b");
    assert_string_equal(command_line_flag(&line, "--config"), "");
}

static int reply(const char *status_line, const char *body, size_t size, Error *error)
{
    GrpcStatus status = {0};
    autobuf Buf received = {0};
    const uint8_t *message;
    size_t length;
    grpc_note_header(&status, status_line, strlen(status_line));
    grpc_note_header(&status, "grpc-message: no%20room\r\n", strlen("grpc-message: no%20room\r\n"));
    buf_add(&received, body, size);
    int r = grpc_message(&status, &received, &message, &length, error);
    return r < 0 ? r : (int)length;
}

static void only_a_whole_reply_with_the_status_0_is_a_success(void **state)
{
    Error error;
    assert_int_equal(reply("grpc-status: 0\r\n", "\0\0\0\0\2ab", 7, &error), 2);
    assert_true(reply("grpc-status: 0\r\n", "\0\0\0\0\3ab", 7, &error) < 0);
    assert_true(reply("grpc-status: 0\r\n", "\1\0\0\0\2ab", 7, &error) < 0);
    assert_true(reply("grpc-status: 0\r\n", "", 0, &error) < 0);
    assert_true(reply("grpc-status: zero\r\n", "\0\0\0\0\0", 5, &error) < 0);
    assert_true(reply("server: other\r\n", "\0\0\0\0\0", 5, &error) < 0);
    assert_int_equal(reply("grpc-status: 13\r\n", "", 0, &error), -EREMOTEIO);
    assert_contains(error.text, "no room");
}

static void a_request_is_built_as_the_kubelet_would(void **state)
{
    AUTO(pre_stop_free) PreStop hook;
    Error error;
    assert_int_equal(
        pre_stop_parse("{\"httpGet\": {\"port\": \"web\", \"path\": \"a b?c=d\", \"scheme\": \"HTTPS\"}}",
                       "[{\"name\": \"web\", \"containerPort\": 8443}]", "fd00::1", &hook, &error),
        0);
    assert_string_equal(hook.url, "https://[fd00::1]:8443/a%20b?c=d");
}

static void a_hook_that_cannot_be_run_says_why(void **state)
{
    static const char *const cases[][2] = {
        {"{\"httpGet\": {\"port\": \"web\"}}", "no such port"},
        {"{\"httpGet\": {\"port\": 80, \"host\": \"example.com\"}}", "is a name"},
        {"{\"httpGet\": {\"port\": 80, \"httpHeaders\": [{\"name\": \"a\", \"value\": \"b\\r\\nc\"}]}}",
         "line break"},
        {"{\"tcpSocket\": {\"port\": 80}}", "no exec"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO(pre_stop_free) PreStop hook;
        Error error;
        assert_int_equal(pre_stop_parse(cases[i][0], "", "192.0.2.1", &hook, &error), -EINVAL);
        assert_contains(error.text, cases[i][1]);
    }
}

int main(void)
{
    json_setup();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flag_is_found_in_both_forms_and_the_last_one_wins),
        cmocka_unit_test(only_a_whole_reply_with_the_status_0_is_a_success),
        cmocka_unit_test(a_request_is_built_as_the_kubelet_would),
        cmocka_unit_test(a_hook_that_cannot_be_run_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
