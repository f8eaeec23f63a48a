"""What is asked of a subject, and the right answer."""
