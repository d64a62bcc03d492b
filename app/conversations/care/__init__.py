"""What is owed to the user whatever the persona is: notices, and the operator's review."""
