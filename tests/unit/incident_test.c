/* The bounds of the record of incidents. The cluster tests have real losses. */
#include "common/base/text.h"
#include "controller/incident/core/incidents.h"
#include "tests/unit/cluster_rig.h"

#define EPOCH SECONDS(1800000000)

typedef struct {
    Rig rig;
    Incidents incidents;
    Map stored; /* the API's objects, by name */
    size_t writes;
} Fixture;

static Instant instant(const Fixture *f)
{
    return (Instant){f->rig.now, EPOCH + f->rig.now};
}

static void delete_json(void *json)
{
    cJSON_Delete(json);
}

/* A fake API server, whose watch tells of each write at once. */
static void store(Fixture *f, const IncidentWrite *write)
{
    autofree char *name = xstrdup(f->incidents.writing);
    cJSON_Delete(map_remove(&f->stored, name));
    assert_true(incidents_note_written(&f->incidents, write->method, 200, f->rig.now));
    f->writes++;
    if (!write->body) {
        incidents_forget_stored(&f->incidents, name, true);
        return;
    }
    cJSON *object = json_of("{'metadata': {'name': '%s'}}", name);
    const cJSON *spec = json_at(write->body, "spec");
    json_put(object, "spec", json_copy(spec ? spec : json_at(write->body->child, "value")));
    map_put(&f->stored, name, object);
    incidents_note_stored(&f->incidents, object, true, f->rig.now);
}

static void pass(Fixture *f, int seconds)
{
    for (int i = 0; i < seconds; i++) {
        AUTO(incident_write_free) IncidentWrite write = {0};
        rig_pass(&f->rig, SECONDS(1));
        incidents_step(&f->incidents, &f->rig.cluster, instant(f));
        if (incidents_next_write(&f->incidents, false, instant(f), &write))
            store(f, &write);
    }
}

static void flap(Fixture *f, int node)
{
    rig_report(&f->rig, node, KUBELET_STOPPED, true);
    pass(f, 20);
    rig_report(&f->rig, node, KUBELET_HEALTHY, false);
    f->rig.nodes[node].renews = true;
    pass(f, 40);
}

static size_t count_of(const Fixture *f, const char *node)
{
    size_t count = 0;
    MAP_EACH (const cJSON, object, &f->stored)
        count += streq(json_text(object, "spec.node"), node);
    return count;
}

static void fixture_free(Fixture *f)
{
    map_clear(&f->stored, delete_json);
    incidents_free(&f->incidents);
    rig_free(&f->rig);
}

static void a_node_that_flaps_a_hundred_times_pushes_out_only_its_own(void **state)
{
    AUTO(fixture_free) Fixture f = {0};
    rig_start(&f.rig, 3);
    flap(&f, 1);
    for (int i = 0; i < 100; i++)
        flap(&f, 0);
    assert_int_equal(count_of(&f, "n0"), 10);
    assert_int_equal(count_of(&f, "n1"), 1);
    assert_in_range(f.writes, 200, 700);
    assert_int_equal(map_count(&f.incidents.open), 0);
}

static void a_long_story_keeps_its_beginning_and_its_end(void **state)
{
    AUTO(fixture_free) Fixture f = {0};
    rig_start(&f.rig, 3);
    rig_report(&f.rig, 0, KUBELET_STOPPED, true);
    pass(&f, 20);
    for (int i = 1; i <= 5000; i++) {
        Notice notice = {.kind = "Node", .name = "n0", .pod_uid = "", .reason = "Noise"};
        FORMAT(notice.message, "%d \x1b%700s", i, "");
        incidents_hear(&f.incidents, &f.rig.cluster, &notice, instant(&f));
    }
    pass(&f, 2);
    assert_int_equal(map_count(&f.stored), 1);
    MAP_EACH (const cJSON, object, &f.stored) {
        const cJSON *timeline = json_at(object, "spec.timeline");
        autofree char *text = json_print(object);
        assert_in_range(strlen(text), 1, 100000);
        assert_string_equal(json_text(timeline->child, "reason"), "KubeletStopped");
        assert_non_null(after_prefix(json_text(timeline->child->prev, "message"), "5000 \\x1b"));
        assert_int_equal(json_int(object, "spec.omitted.entries", 0) + cJSON_GetArraySize(timeline), 5001);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_that_flaps_a_hundred_times_pushes_out_only_its_own),
        cmocka_unit_test(a_long_story_keeps_its_beginning_and_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
