"""What collapse and the score depend on."""
