"""The samples' quality."""
