#include "controller/model/core/preflight_result.h"

Survey *survey_copy(const Survey *survey)
{
    Survey *copy = NEW(Survey);
    *copy = *survey;
    copy->volumes = NULL;
    copy->volume_count = 0;
    for (size_t i = 0; i < survey->volume_count; i++)
        *APPEND(copy->volumes, copy->volume_count) = survey->volumes[i];
    return copy;
}

void survey_free(Survey *survey)
{
    if (survey)
        free(survey->volumes);
    free(survey);
}
