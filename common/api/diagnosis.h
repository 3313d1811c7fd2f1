/* The cause of a loss: what broke the kubelet, where a Loss says only how that showed. Or the sickness of a
 * node that need not be lost. */
#pragma once

#include "common/api/codec.h"
#include "common/api/reasons.h"

typedef enum {
    DIAGNOSIS_UNKNOWN,
    DIAGNOSIS_BAD_CONFIG,
    DIAGNOSIS_CERTIFICATE_EXPIRED,
    DIAGNOSIS_OUT_OF_MEMORY,
    DIAGNOSIS_DISK_FULL,
    DIAGNOSIS_RUNTIME_DOWN,
    DIAGNOSIS_KILLED,
    DIAGNOSIS_STOPPED,
    DIAGNOSIS_HUNG,
    DIAGNOSIS_CONDITION,
    DIAGNOSIS_CRASHED,
    DIAGNOSIS_DISK_READ_ONLY,
    DIAGNOSIS_CANNOT_LIST,
    DIAGNOSIS_NETWORK_PLUGIN_DOWN,
    DIAGNOSIS_POWERED_OFF,
    DIAGNOSIS_COUNT,
} DiagnosisKind;

/* The meaning of each is what to do. */
extern const Term DIAGNOSES[DIAGNOSIS_COUNT];

typedef struct {
    char name[REASON_NAME_SIZE]; /* "" if nothing is wrong */
    char evidence[401];
} Diagnosis;

extern const Field DIAGNOSIS_FIELDS[];

Diagnosis diagnosis_of(DiagnosisKind kind, const char *format, ...) PRINTF(2); /* escapes the evidence */
Diagnosis diagnosis_of_certificate(int64_t expires);
bool diagnosis_is_known(const Diagnosis *diagnosis);
const char *diagnosis_advice(const Diagnosis *diagnosis);

/* Adds the member "cause", with the advice, unless nothing is wrong. */
void diagnosis_put(cJSON *json, const Diagnosis *diagnosis);
