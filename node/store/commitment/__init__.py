"""What the records say about Storage Commitment, as its user and as its provider."""
