"""Why a run might not be trusted. `hints` needs only the store; `auditing` also tries the checks."""
