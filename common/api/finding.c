#include "common/api/finding.h"

static const Field MOMENT_FIELDS[] = {
    {"time", FIELD_TIME, AT(Moment, time)},
    {"container", FIELD_TEXT, AT(Moment, container), .optional = true},
    {"what", FIELD_TEXT, AT(Moment, what)},
    {0},
};

static const Field CHILD_FIELDS[] = {
    {"container", FIELD_TEXT, AT(KilledChild, container)},
    {"pid", FIELD_INT, AT(KilledChild, pid)},
    {"command", FIELD_TEXT, AT(KilledChild, command)},
    {0},
};

static const Field PRE_STOP_FIELDS[] = {
    {"container", FIELD_TEXT, AT(PreStopFinding, container)},
    {"kind", FIELD_TEXT, AT(PreStopFinding, kind)},
    {"tookMillis", FIELD_INT, AT(PreStopFinding, took), .optional = true, .fallback = NOT_TIMED},
    {"usedUpGracePeriod", FIELD_FLAG, AT(PreStopFinding, used_up_grace)},
    {0},
};

const Field FINDING_FIELDS[] = {
    {"", FIELD_OBJECT, AT(PodFinding, ref), .fields = POD_REF_FIELDS},
    {"protected", FIELD_FLAG, AT(PodFinding, protected)},
    {"gone", FIELD_FLAG, AT(PodFinding, gone)},
    {"verdict", FIELD_TEXT, AT(PodFinding, verdict)},
    {"bad", FIELD_FLAG, AT(PodFinding, bad)},
    {"summary", FIELD_TEXT, AT(PodFinding, summary)},
    {"advice", FIELD_TEXT, AT(PodFinding, advice)},
    {"trigger", FIELD_TEXT, AT(PodFinding, trigger)},
    {"killedChildren", FIELD_LIST, LIST_AT(PodFinding, children, child_count), .fields = CHILD_FIELDS},
    {"preStop", FIELD_OBJECT, AT(PodFinding, pre_stop), .fields = PRE_STOP_FIELDS, .optional = true},
    {"timeline", FIELD_LIST, LIST_AT(PodFinding, timeline, moment_count), .fields = MOMENT_FIELDS},
    {"sensor", FIELD_TEXT, AT(PodFinding, sensor)},
    {"lostEvents", FIELD_INT, AT(PodFinding, lost_events)},
    {"observed", FIELD_TIME, AT(PodFinding, observed)},
    {0},
};

void pod_finding_free(PodFinding *finding)
{
    codec_free(FINDING_FIELDS, finding);
}
