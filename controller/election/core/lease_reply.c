#include "controller/election/core/lease_reply.h"

LeaseReply lease_reply_of(const KubeReply *reply, int also_fine)
{
    const cJSON *lease = kube_ok(reply) ? reply->body : NULL;
    LeaseReply result = {.answered = kube_ok(reply) || reply->status == also_fine,
                         .record.term = SECONDS(MIN(json_int(lease, "spec.leaseDurationSeconds", 0),
                                                    ELECTION_LONGEST_TERM / 1000)),
                         .retry_after = reply->retry_after,
                         .took = reply->took,
                         .late = reply->late};
    COPY(result.record.holder, json_text(lease, "spec.holderIdentity"));
    COPY(result.record.version, json_text(lease, "metadata.resourceVersion"));
    return result;
}
