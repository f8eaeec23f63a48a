"""`crosslane review`: is this change right, line by line? docs/review.md describes it."""
