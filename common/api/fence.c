#include "common/api/fence.h"

char *fence_text(const char *boot_id, int64_t heartbeat_sequence, const char *lease_stamp)
{
    return xformat("%s/%lld/%s", boot_id, (long long)heartbeat_sequence, lease_stamp);
}
