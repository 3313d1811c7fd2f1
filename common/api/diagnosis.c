#include "common/api/diagnosis.h"

#include "common/base/text.h"

#include <stdarg.h>
#include <stdio.h>

const Term DIAGNOSES[DIAGNOSIS_COUNT] = {
    [DIAGNOSIS_CONDITION] = {"NodeCondition",
                             "Mend what the condition names. `kubectl describe node` shows the rest."},
    [DIAGNOSIS_POWERED_OFF] = {"PoweredOff", "Find out why it lost power, and switch it on."},
    [DIAGNOSIS_UNKNOWN] =
        {"Unknown", "Check the machine's power, console and network, and then `journalctl -u kubelet`."},
    [DIAGNOSIS_BAD_CONFIG] = {"BadConfig", "Correct the kubelet's config file or flags, and restart it."},
    [DIAGNOSIS_CERTIFICATE_EXPIRED] =
        {"CertificateExpired",
         "Check the node's clock, then give the kubelet a new certificate or bootstrap token."},
    [DIAGNOSIS_OUT_OF_MEMORY] =
        {"OutOfMemory",
         "Raise the kubelet's memory limit, or systemReserved. `journalctl -k` has the kernel's report."},
    [DIAGNOSIS_DISK_FULL] = {"DiskFull",
                             "Free space or inodes on that file system, and restart the kubelet."},
    [DIAGNOSIS_RUNTIME_DOWN] = {"RuntimeDown", "Read the journal of containerd or crio, and restart it."},
    [DIAGNOSIS_KILLED] = {"Killed", "Find out why the sender killed it, and start the kubelet."},
    [DIAGNOSIS_STOPPED] = {"Stopped",
                           "If that was not meant, boot the machine or run `systemctl start kubelet`."},
    [DIAGNOSIS_HUNG] =
        {"Hung",
         "Unless a signal is named, look for a hung disk or a lack of memory. Then restart the kubelet."},
    [DIAGNOSIS_CRASHED] = {"Crashed", "Correct what the kubelet's line names, and restart it. `journalctl -u "
                                      "kubelet` has the lines before."},
    [DIAGNOSIS_DISK_READ_ONLY] = {"DiskReadOnly",
                                  "Drain the node. `journalctl -k` tells whether the disk has failed; check "
                                  "the file system before you make it writable."},
    [DIAGNOSIS_CANNOT_LIST] =
        {"RuntimeCannotList",
         "Look for a container or a disk that hangs in the journal of containerd or crio, and restart it."},
    [DIAGNOSIS_NETWORK_PLUGIN_DOWN] =
        {"NetworkPluginDown",
         "Check the network plugin's pod on that node, and its files in /etc/cni/net.d."},
};

const Field DIAGNOSIS_FIELDS[] = {
    {"name", FIELD_TEXT, AT(Diagnosis, name)},
    {"evidence", FIELD_TEXT, AT(Diagnosis, evidence)},
    {0},
};

Diagnosis diagnosis_of(DiagnosisKind kind, const char *format, ...)
{
    Diagnosis diagnosis;
    char evidence[2 * sizeof diagnosis.evidence];
    va_list args;
    va_start(args, format);
    vsnprintf(evidence, sizeof evidence, format, args);
    va_end(args);
    COPY(diagnosis.name, DIAGNOSES[kind].name);
    ESCAPE(diagnosis.evidence, evidence);
    return diagnosis;
}

Diagnosis diagnosis_of_certificate(int64_t expires)
{
    return diagnosis_of(DIAGNOSIS_CERTIFICATE_EXPIRED,
                        "the kubelet's client certificate was valid until %.19sZ",
                        timestamp_text(expires).text);
}

bool diagnosis_is_known(const Diagnosis *diagnosis)
{
    return *diagnosis->name && !streq(diagnosis->name, DIAGNOSES[DIAGNOSIS_UNKNOWN].name);
}

const char *diagnosis_advice(const Diagnosis *diagnosis)
{
    return *diagnosis->name ? DIAGNOSES[TERM(DIAGNOSES, diagnosis->name)].meaning : "";
}

void diagnosis_put(cJSON *json, const Diagnosis *diagnosis)
{
    if (*diagnosis->name)
        json_put_text(json_put(json, "cause", codec_encode(DIAGNOSIS_FIELDS, diagnosis)), "advice",
                      diagnosis_advice(diagnosis));
}
