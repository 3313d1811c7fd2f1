/* lifeboat doctor: the findings, and the checks that make them. */
#pragma once

#include "agent/settings.h"
#include "cli/command.h"

typedef enum {
    CHECK_OK,
    CHECK_SKIPPED,
    CHECK_WARNING, /* Lifeboat works, but slower or with less evidence */
    CHECK_FAILED,
} CheckResult;

/* `checks` is a JSON array. `fix` is NULL only where there is nothing to mend. */
void doctor_note(cJSON *checks, const char *name, CheckResult result, const char *fix, const char *format,
                 ...) PRINTF(5);

/* Returns false, and checks nothing, on a machine that is no node. It is one if `surely`. Completes the
 * settings. */
bool doctor_check_node(cJSON *checks, AgentSettings *settings, bool surely);

/* False if the API server could not be asked. */
bool doctor_check_cluster(cJSON *checks, Kube *kube);

/* Only the credentials and their rights. */
void doctor_check_sign_in(cJSON *checks, Kube *kube);

/* The CleanupPolicies, and the admission webhooks that can block Lifeboat. */
void doctor_check_cleanup(cJSON *checks, Kube *kube);

/* Those of every Lifeboat identity for an administrator, who gets true, and else the caller's own as an
 * agent. */
bool doctor_check_rights(cJSON *checks, Kube *kube);

void doctor_check_stateful_rights(cJSON *checks, Kube *kube);

#define FIX_STATEFUL                                                                                         \
    "add the component stateful to your overlay, and for host agents the drop-in stateful.conf"
#define FIX_APPLY "apply the manifests again: kubectl apply -k packaging/kubernetes, or your overlay"
