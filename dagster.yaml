# Without this, Dagster logs usage and its UI loads a script from the internet.
telemetry:
  enabled: false
