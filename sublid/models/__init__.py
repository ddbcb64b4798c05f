"""What a packed model holds, in each released format."""
