#include "common/io/address.h"

#include "common/base/text.h"
#include "common/io/file.h"

#include <arpa/inet.h>
#include <sys/un.h>
#include <unistd.h>

static Address ipv4(struct in_addr host, in_port_t port)
{
    Address address = {.length = sizeof(struct sockaddr_in)};
    memcpy(&address.storage, &(struct sockaddr_in){.sin_family = AF_INET, .sin_addr = host, .sin_port = port},
           address.length);
    return address;
}

int address_parse(const char *text, Address *out)
{
    const char *colon = strrchr(text, ':');
    int64_t port;
    if (!colon || parse_integer(colon + 1, &port) < 0 || port < 1 || port > 65535)
        return -EINVAL;
    char host[LABEL_SIZE];
    bool bracketed = text[0] == '[' && colon[-1] == ']';
    FORMAT(host, "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);

    struct in_addr host4;
    struct sockaddr_in6 in6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)};
    if (inet_pton(AF_INET, streq(host, "localhost") ? "127.0.0.1" : host, &host4) == 1) {
        *out = ipv4(host4, in6.sin6_port);
        return 0;
    }
    if (*host && (!bracketed || inet_pton(AF_INET6, host, &in6.sin6_addr) != 1))
        return -EINVAL;
    *out = (Address){.length = sizeof in6};
    memcpy(&out->storage, &in6, sizeof in6);
    return 0;
}

int address_of_path(const char *path, Address *out)
{
    struct sockaddr_un un = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof un.sun_path)
        return -ENAMETOOLONG;
    COPY(un.sun_path, path);
    *out = (Address){.length = sizeof un};
    memcpy(&out->storage, &un, sizeof un);
    return 0;
}

int address_listen(const Address *address)
{
    int family = address->storage.ss_family;
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 && errno == EAFNOSUPPORT && family == AF_INET6) {
        struct sockaddr_in6 in6;
        memcpy(&in6, &address->storage, sizeof in6);
        Address any = ipv4((struct in_addr){INADDR_ANY}, in6.sin6_port);
        return IN6_IS_ADDR_UNSPECIFIED(&in6.sin6_addr) ? address_listen(&any) : -EAFNOSUPPORT;
    }
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, (const struct sockaddr *)&address->storage, address->length) < 0 || listen(fd, 64) < 0) {
        close_pointer(&fd);
        return -errno;
    }
    return fd;
}
