#include "cli/ask.h"

#include "common/api/names.h"
#include "common/io/address.h"
#include "common/io/file.h"

#include <stdio.h>
#include <unistd.h>

enum {
    PATIENCE_S = 5
};

cJSON *agent_request(const char *command, const Options *options)
{
    cJSON *request = cJSON_CreateObject();
    json_put_text(request, "command", command);
    json_put_nonempty(request, "namespace",
                      options->flag[FLAG_NAMESPACE] ? options->flag[FLAG_NAMESPACE] : "");
    return request;
}

static int send_request(const char *path, const cJSON *request)
{
    autofree char *json = json_print(request), *line = xformat("%s\n", json);
    struct timeval patience = {PATIENCE_S};
    Address address;
    int r = address_of_path(path, &address);
    int fd = r < 0 ? r : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return r < 0 ? r : -errno;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (!json_flag(request, "follow"))
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(fd, (const struct sockaddr *)&address.storage, address.length) < 0 ||
        send(fd, line, strlen(line), MSG_NOSIGNAL) < 0) {
        close_pointer(&fd);
        return -errno;
    }
    return fd;
}

static ExitCode read_reply(FILE *stream, void (*each)(void *user, const cJSON *line), void *user)
{
    autofree char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; !ferror(stdout) && (length = getline(&line, &capacity, stream)) > 0;) {
        autojson cJSON *json = json_parse(line, (size_t)length);
        if (!json)
            return fail_with(EXIT_COULD_NOT_ASK, "the agent's reply was cut off");
        if (json_at(json, "error"))
            return fail_with(streq(json_text(json, "reason"), "NotFound") ? EXIT_BAD_NEWS
                                                                          : EXIT_COULD_NOT_ASK,
                             "%s", json_text(json, "error"));
        each(user, json);
    }
    if (ferror(stream))
        return fail_with(EXIT_COULD_NOT_ASK, "the agent does not answer: %s",
                         errno == EAGAIN ? "timed out" : strerror(errno));
    return EXIT_FINE;
}

ExitCode ask_agent(const Options *options, const cJSON *request, void (*each)(void *user, const cJSON *line),
                   void *user)
{
    const char *path = options->flag[FLAG_SOCKET] ? options->flag[FLAG_SOCKET] : AGENT_SOCKET;
    int fd = send_request(path, request);
    if (fd < 0)
        return fail_with(EXIT_COULD_NOT_ASK, "%s: %s; %s", path, strerror(-fd),
                         fd == -EACCES ? "it is for root and the agent's socketGroup"
                                       : "is the agent running on this machine?");
    FILE *stream = fdopen(fd, "r");
    assert(stream);
    ExitCode code = read_reply(stream, each, user);
    fclose(stream);
    return code;
}

static void keep(void *user, const cJSON *line)
{
    cJSON **out = user;
    if (!*out)
        *out = json_copy(line);
}

ExitCode ask_agent_once(const Options *options, const cJSON *request, cJSON **out)
{
    ExitCode code = ask_agent(options, request, keep, out);
    return code || *out ? code : fail_with(EXIT_COULD_NOT_ASK, "the agent hung up without a reply");
}

int ask_agent_quietly(const char *path, const cJSON *request, cJSON **out)
{
    int fd = send_request(path, request);
    if (fd < 0)
        return fd;
    FILE *stream = fdopen(fd, "r");
    assert(stream);
    autofree char *line = NULL;
    ssize_t length = getline(&line, &(size_t){0}, stream);
    int r = ferror(stream) ? -errno : 0;
    fclose(stream);
    *out = length > 0 ? json_parse(line, (size_t)length) : NULL;
    return r < 0 || *out ? r : -EBADMSG;
}

int ask_agent_for_status(const char *path, cJSON **out)
{
    autojson cJSON *request = agent_request("status", &(Options){0});
    return ask_agent_quietly(path, request, out);
}
