/* Which pods Lifeboat may ever delete. */
#pragma once

#include "controller/model/core/cluster.h"

/* `catalogs` has the live CatalogSources, by UID. */
Eligibility pod_eligibility(const PodFacts *pod, const Map *catalogs, const Rules *rules);

/* Whether it is OLM's catalog operator and may be deleted, whatever `protectCatalogOperator` says. */
bool is_catalog_operator(const PodFacts *pod);

bool opts_out(const PodFacts *pod);
