#include "controller/model/core/preflight_result.h"

Preflight *preflight_copy(const Preflight *preflight)
{
    Preflight *copy = NEW(Preflight);
    *copy = *preflight;
    copy->volumes = NULL;
    copy->volume_count = 0;
    for (size_t i = 0; i < preflight->volume_count; i++)
        *APPEND(copy->volumes, copy->volume_count) = preflight->volumes[i];
    return copy;
}

void preflight_free(Preflight *preflight)
{
    if (preflight)
        free(preflight->volumes);
    free(preflight);
}
