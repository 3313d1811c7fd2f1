#include "controller/model/core/kept_spec.h"

#include "common/base/text.h"

/* It names no pod, no trouble and no order, so many nodes may have its like. */
static bool is_plain(const ReportSpec *spec)
{
    ReportSpec plain = {.period = spec->period,
                        .verdict.agent_absent = spec->verdict.agent_absent,
                        .verdict.probe_filtered = spec->verdict.probe_filtered,
                        .verdict.capped = spec->verdict.capped};
    COPY(plain.verdict.state, spec->verdict.state);
    return report_spec_equal(spec, &plain);
}

/* The place that has its like, or else a free one; NULL if it cannot be shared. */
static ReportSpec **shared_place(SharedSpecs *shared, const ReportSpec *spec)
{
    if (!is_plain(spec))
        return NULL;
    for (size_t i = 0; i < COUNT(shared->items); i++)
        if (!shared->items[i] || report_spec_equal(shared->items[i], spec))
            return &shared->items[i];
    return NULL;
}

const ReportSpec *spec_keep(SharedSpecs *shared, ReportSpec **own, ReportSpec *spec)
{
    kept_spec_free(TAKE(*own));
    ReportSpec **place = shared_place(shared, spec);
    if (!place)
        place = own;
    if (!*place) {
        *place = NEW(ReportSpec);
        **place = *spec;
        *spec = (ReportSpec){0};
    }
    report_spec_free(spec);
    return *place;
}

void kept_spec_free(ReportSpec *own)
{
    if (own)
        report_spec_free(own);
    free(own);
}

void shared_specs_free(SharedSpecs *shared)
{
    for (size_t i = 0; i < COUNT(shared->items); i++)
        kept_spec_free(TAKE(shared->items[i]));
}
