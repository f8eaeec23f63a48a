"""The two suites, as pytest modules. An item is one kernel and one family of cases."""
