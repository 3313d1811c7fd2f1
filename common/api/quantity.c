#include "common/api/quantity.h"

double quantity_parse(const char *text)
{
    static const struct {
        const char *suffix;
        double thousandths;
    } units[] = {{"n", 1e-6},
                 {"u", 1e-3},
                 {"m", 1},
                 {"", 1e3},
                 {"k", 1e6},
                 {"M", 1e9},
                 {"G", 1e12},
                 {"T", 1e15},
                 {"P", 1e18},
                 {"E", 1e21},
                 {"Ki", 0x1p10 * 1e3},
                 {"Mi", 0x1p20 * 1e3},
                 {"Gi", 0x1p30 * 1e3},
                 {"Ti", 0x1p40 * 1e3},
                 {"Pi", 0x1p50 * 1e3},
                 {"Ei", 0x1p60 * 1e3}};
    char *suffix;
    double number = strtod(text, &suffix);
    for (size_t i = 0; number > 0 && i < COUNT(units); i++)
        if (streq(suffix, units[i].suffix))
            return number * units[i].thousandths;
    return 0;
}

static double amount(const cJSON *object, const char *path, const char *resource)
{
    return quantity_parse(json_text(json_member(json_at(object, path), resource), ""));
}

/* Init containers run one at a time, each beside the sidecars that were started before it. */
double pod_request(const cJSON *pod, const char *resource)
{
    double running = 0, starting = 0;
    JSON_EACH (container, pod, "spec.initContainers") {
        double wanted = amount(container, "resources.requests", resource);
        starting = MAX(starting, running + wanted);
        if (streq(json_text(container, "restartPolicy"), "Always"))
            running += wanted;
    }
    JSON_EACH (container, pod, "spec.containers")
        running += amount(container, "resources.requests", resource);
    double whole_pod = amount(pod, "spec.resources.requests", resource);
    return MAX(MAX(running, starting), whole_pod) + amount(pod, "spec.overhead", resource);
}
