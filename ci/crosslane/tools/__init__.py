"""What builds on an audit."""
