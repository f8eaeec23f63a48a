"""What a run found: the schema, findings, known failures and merging."""
