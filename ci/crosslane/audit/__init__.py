"""Run the cases on a subject, and judge them."""
