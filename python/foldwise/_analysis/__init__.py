"""From a study and a method to a fit, a result and their files."""
