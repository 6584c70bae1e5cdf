client:
  # Extensions of OAuth that hutch does not have.
  - auth/dpop
  - auth/dpop-nonce
  - auth/enterprise-managed-authorization
  # hutch passes no server's questions on to a person.
  - elicitation-sep1034-client-defaults
