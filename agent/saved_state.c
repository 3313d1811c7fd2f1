#include "agent/saved_state.h"

#include "common/io/file.h"
#include "common/io/log.h"

#include <fcntl.h>

cJSON *saved_state_load(const Agent *agent, const char *name)
{
    autofree char *path = xformat("%s/%s.json", agent->run_dir, name);
    autobuf Buf text = {0};
    autojson cJSON *state =
        file_read_at(AT_FDCWD, path, 1 << 20, &text) == 0 ? json_parse(text.data, text.length) : NULL;
    return streq(json_text(state, "bootID"), agent->boot_id) ? TAKE(state) : NULL;
}

void saved_state_save(const Agent *agent, const char *name, cJSON *state)
{
    json_put_text(state, "bootID", agent->boot_id);
    autofree char *path = xformat("%s/%s.json", agent->run_dir, name), *text = json_print(state);
    int r = file_replace(path, text);
    if (r < 0)
        log_warning("%s: %s; a restart of the agent would start afresh", path, strerror(-r));
}
