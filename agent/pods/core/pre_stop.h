/* A container's preStop hook. The kubelet stores it with the container, so the runtime still knows it when
 * the pod has left the API. */
#pragma once

#include "common/base/json.h"

#define PRE_STOP_ANNOTATION "io.kubernetes.container.preStopHandler"
#define PORTS_ANNOTATION "io.kubernetes.container.ports"

typedef enum {
    PRE_STOP_EXEC,
    PRE_STOP_HTTP,
    PRE_STOP_SLEEP,
} PreStopKind;

typedef struct {
    PreStopKind kind;
    char **words; /* the command, or the request's header lines */
    size_t word_count;
    char *url;
    Millis sleep;
} PreStop;

/* From the text of the two annotations. Free `out` whatever it returns. */
int pre_stop_parse(const char *handler, const char *ports, const char *pod_ip, PreStop *out, Error *error);

/* Turns an HTTPS request into a plain one, without its credentials. */
void pre_stop_drop_tls(PreStop *hook);
void pre_stop_free(PreStop *hook);
