/* Which pods Lifeboat may ever delete. */
#pragma once

#include "common/base/map.h"
#include "controller/model/core/facts.h"
#include "controller/model/core/rules.h"

#define CATALOGS_PATH "/apis/operators.coreos.com/v1alpha1/catalogsources"
#define CATALOG_LABEL "olm.catalogSource"
#define CATALOG_UPDATE_LABEL "catalogsource.operators.coreos.com/update"
#define CATALOG_OPERATOR_APP "catalog-operator"
/* The rest of OLM. The last of these and the marketplace operator are OpenShift's. */
#define OLM_OPERATOR_APP "olm-operator"
#define PACKAGE_SERVER_APP "packageserver"
#define PACKAGE_SERVER_MANAGER_APP "package-server-manager"
#define MARKETPLACE_NAMESPACE "openshift-marketplace"
#define MARKETPLACE_OPERATOR_NAME "marketplace-operator"

typedef struct {
    char namespace[LABEL_SIZE], name[NAME_SIZE];
    bool polled; /* it has spec.updateStrategy.registryPoll */
} Catalog;

Catalog catalog_read(const cJSON *object);

typedef struct {
    Protection protection;
    const char *refusal; /* why a pod that asked for protection does not get it, or NULL */
    bool not_opted_in;   /* it is refused for being stateful */
} Eligibility;

/* `catalogs` has the live CatalogSources, by UID. */
Eligibility pod_eligibility(const PodFacts *pod, const Map *catalogs, const Rules *rules);

/* CATALOG, CATALOG_UPDATE or NONE, whether or not the pod opts out. */
Protection catalog_role(const PodFacts *pod, const Map *catalogs);

/* Whether it is OLM's catalog operator and may be deleted, whatever `protectCatalogOperator` says. */
bool is_catalog_operator(const PodFacts *pod);

bool is_of_stateful_set(const PodFacts *pod);
bool opts_out(const PodFacts *pod);

/* What will recreate a protected pod. */
const OwnerRef *owner_of(const PodFacts *pod);
