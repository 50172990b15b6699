"""Teaching: lessons that overrule a model on the edges that resemble a user's marks."""
