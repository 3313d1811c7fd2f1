/* What the agent says of its node, in the API's types. */
#pragma once

#include "agent/core/step.h"

const char *agent_sensor(const AgentCore *core); /* "ebpf" or "fallback" */
void agent_kubelet_status(const AgentCore *core, KubeletStatus *out);

RuntimeStatus agent_runtime_status(const AgentCore *core);
Diagnosis agent_diagnosis(const AgentCore *core, Clocks clocks);

/* For DO_SEND_HEARTBEAT. Free it with report_status_free. */
void agent_report_status(const AgentCore *core, Clocks clocks, ReportStatus *out);
