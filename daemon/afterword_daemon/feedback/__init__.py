"""What people say about sessions: ratings, remarks and observations, and their journal."""
