/* A kubeconfig's exec plugin: runs it, and keeps what it printed until that expires. */
#pragma once

#include "common/io/loop.h"
#include "common/kube/kubeconfig.h"

typedef struct ExecPlugin ExecPlugin;

/* Fills the token, or the certificate and key, of `config`. `changed` runs after each attempt. */
ExecPlugin *exec_plugin_new(Kubeconfig *config, bool interactive, Callback *changed, void *user);
void exec_plugin_free(ExecPlugin *plugin);

/* 0 if the credentials are good, -EINPROGRESS while the plugin runs, or its failure. */
int exec_plugin_ready(ExecPlugin *plugin, Error *error);

/* The server has refused the credentials. */
void exec_plugin_expire(ExecPlugin *plugin);
