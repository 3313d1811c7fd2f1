#include "controller/election/core/election.h"
#include "tests/unit/support.h"

static bool campaigns(Election *election, const LeaseRecord *record, Millis now)
{
    return election_after_read(election, &(LeaseReply){true, *record}, true, true, now).campaign;
}

static void wins(Election *election, const LeaseRecord *record, Millis sent_at, Millis now)
{
    election->sent_at = sent_at;
    election_after_write(election, &(LeaseReply){true, *record}, now);
}

static void a_blind_replica_and_a_failed_read_do_not_campaign(void **state)
{
    Election election;
    election_init(&election, "us");
    assert_false(election_after_read(&election, &(LeaseReply){true}, true, false, 0).campaign);
    ElectionMove move =
        election_after_read(&election, &(LeaseReply){.retry_after = SECONDS(4)}, true, true, 0);
    assert_false(move.campaign);
    assert_int_equal(move.wait, SECONDS(4));
}

static void a_free_lease_is_taken_and_writing_ends_before_the_term(void **state)
{
    Election election;
    election_init(&election, "us");
    assert_true(campaigns(&election, &(LeaseRecord){"", "1"}, 0));
    assert_false(election_is_leading(&election, 0));
    wins(&election, &(LeaseRecord){"us", "2", ELECTION_TERM}, 0, SECONDS(3));
    assert_true(election_is_leading(&election, 6999));
    assert_false(election_is_leading(&election, 7000));
}

static void a_rival_lapses_a_term_after_we_saw_its_last_change(void **state)
{
    Election election;
    election_init(&election, "us");
    assert_false(campaigns(&election, &(LeaseRecord){"rival", "1"}, 0));
    assert_false(campaigns(&election, &(LeaseRecord){"rival", "2"}, SECONDS(9)));
    assert_false(campaigns(&election, &(LeaseRecord){"rival", "2"}, 18999));
    assert_true(campaigns(&election, &(LeaseRecord){"rival", "2"}, 19000));
}

static void deleting_the_lease_does_not_shorten_a_term(void **state)
{
    Election election;
    election_init(&election, "us");
    assert_false(campaigns(&election, &(LeaseRecord){"rival", "1", SECONDS(30)}, 0));
    assert_false(campaigns(&election, &(LeaseRecord){""}, SECONDS(29)));
    assert_true(campaigns(&election, &(LeaseRecord){""}, SECONDS(30)));
}

static void another_name_on_the_lease_ends_our_lead_at_once(void **state)
{
    Election election;
    election_init(&election, "us");
    wins(&election, &(LeaseRecord){"us", "1"}, 0, 0);
    assert_false(campaigns(&election, &(LeaseRecord){"rival", "2"}, 1));
    assert_false(election_is_leading(&election, 1));
}

static void slow_writes_beside_quick_reads_lengthen_the_term(void **state)
{
    Election election;
    election_init(&election, "us");
    assert_int_equal(election_before_write(&election, 0), ELECTION_TERM);
    election_after_write(&election, &(LeaseReply){true, {"us", "2", ELECTION_TERM}, .took = SECONDS(10)},
                         SECONDS(10));
    assert_int_equal(election_before_write(&election, SECONDS(12)), ELECTION_LONGEST_TERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blind_replica_and_a_failed_read_do_not_campaign),
        cmocka_unit_test(a_free_lease_is_taken_and_writing_ends_before_the_term),
        cmocka_unit_test(a_rival_lapses_a_term_after_we_saw_its_last_change),
        cmocka_unit_test(deleting_the_lease_does_not_shorten_a_term),
        cmocka_unit_test(another_name_on_the_lease_ends_our_lead_at_once),
        cmocka_unit_test(slow_writes_beside_quick_reads_lengthen_the_term),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
