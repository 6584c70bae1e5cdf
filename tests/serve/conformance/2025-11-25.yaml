server:
  # These need the suite's own fixture tools or prompts, or resources or completions.
  - completion-complete
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - prompts-get-embedded-resource
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-with-image
  - resources-list
  - resources-read-binary
  - resources-read-text
  - resources-subscribe
  - resources-templates-read
  - resources-unsubscribe
  - tools-call-audio
  - tools-call-elicitation
  - tools-call-embedded-resource
  - tools-call-error
  - tools-call-image
  - tools-call-mixed-content
  - tools-call-sampling
  - tools-call-simple-text
  - tools-call-with-logging
  - tools-call-with-progress
  # The gateway does not offer the logging capability: a run's logs are in its reply.
  - logging-set-level
  # A warning that there is no session, after which the scenario checks nothing.
  - server-sse-multiple-streams:server-sse-multiple-streams-session
