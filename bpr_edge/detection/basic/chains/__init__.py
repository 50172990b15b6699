"""The second level of recognition: windows form chains, and a cover accepts those that are edges."""
