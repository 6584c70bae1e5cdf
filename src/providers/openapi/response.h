/* Ends a call with what its exchange gave. */
#pragma once

#include "base/redactor.h"
#include "providers/openapi/api.h"
#include "providers/openapi/exchange.h"
#include "run/provider.h"

/* `credentials` are redacted from the value or the error. */
void response_settle(struct call *call, const struct operation *operation,
                     const struct exchange_outcome *outcome, const struct redactor *credentials);
