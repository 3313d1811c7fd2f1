/* A kubeconfig's exec plugin: runs it, and keeps what it printed until that expires. */
#pragma once

#include "common/io/loop.h"
#include "common/kube/kubeconfig.h"

typedef struct Plugin Plugin;

/* Fills the token, or the certificate and key, of `config`. `changed` runs after each attempt. */
Plugin *plugin_new(Kubeconfig *config, bool interactive, Callback *changed, void *user);
void plugin_free(Plugin *plugin);

/* 0 if the credentials are good, -EINPROGRESS while the plugin runs, or its failure. */
int plugin_ready(Plugin *plugin, Error *error);

/* The server has refused the credentials. */
void plugin_expire(Plugin *plugin);
