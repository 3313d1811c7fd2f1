/* Sends the requests of each survey that the failover's core asks for, and hands it the result. */
#pragma once

#include "controller/context.h"

typedef struct SurveyRunner SurveyRunner;

SurveyRunner *survey_runner_new(Controller *controller);
void survey_runner_free(SurveyRunner *runner);
void survey_runner_act(SurveyRunner *runner, const Action *action);
