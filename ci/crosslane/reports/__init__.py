"""Reports are pure functions of the results."""
