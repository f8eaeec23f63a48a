"""Each module here defines SUBJECT, the record of one kind of subject."""
