"""What a user tells an audit or a certificate, and the policy file that holds it."""
