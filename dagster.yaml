# Without this, Dagster logs usage and its UI loads a script from the internet.
telemetry:
  enabled: false

# The sign-up dialog would send an address out.
nux:
  enabled: false
