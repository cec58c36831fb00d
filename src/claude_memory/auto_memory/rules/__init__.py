"""The audit's rules. An error means that memory is lost, unreachable or leaked."""
