/* Numeric socket addresses, and sockets that listen on them. */
#pragma once

#include "common/base/base.h"

#include <sys/socket.h>

typedef struct {
    struct sockaddr_storage storage;
    socklen_t length;
} Address;

/* 127.0.0.1:80, [::1]:80, localhost:80, or :80 for every interface. It looks no name up. */
int address_parse(const char *text, Address *out);
int address_of_path(const char *path, Address *out);

/* A non-blocking descriptor. */
int address_listen(const Address *address);
