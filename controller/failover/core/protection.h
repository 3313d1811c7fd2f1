/* Which pods Lifeboat may ever delete. */
#pragma once

#include "common/base/map.h"
#include "controller/failover/core/facts.h"
#include "controller/failover/core/rules.h"

#define CATALOG_LABEL "olm.catalogSource"
#define CATALOG_UPDATE_LABEL "catalogsource.operators.coreos.com/update"
#define CATALOG_OPERATOR_APP "catalog-operator"

typedef struct {
    char namespace[LABEL_SIZE], name[NAME_SIZE];
} Catalog;

typedef struct {
    Protection protection;
    const char *refusal; /* why a pod that asked for protection does not get it, or NULL */
} Eligibility;

/* `catalogs` has the live CatalogSources, by UID. */
Eligibility pod_eligibility(const PodFacts *pod, const Map *catalogs, const Rules *rules);

/* CATALOG, CATALOG_UPDATE or NONE, whether or not the pod opts out. */
Protection catalog_role(const PodFacts *pod, const Map *catalogs);

/* What will recreate a protected pod. */
const OwnerRef *owner_of(const PodFacts *pod);
