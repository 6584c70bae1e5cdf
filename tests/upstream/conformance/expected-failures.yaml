client:
  # Extensions of OAuth that hutch does not have.
  - auth/dpop
  - auth/dpop-nonce
  - auth/enterprise-managed-authorization
  # These scenarios drive `hutch run`, which has no client to pass a question on to.
  - elicitation-sep1034-client-defaults
