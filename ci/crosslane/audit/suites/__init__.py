"""Share the cases among worker processes. An item is one kernel and one family of cases."""
