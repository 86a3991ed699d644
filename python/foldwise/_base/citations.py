"""The works that an analysis can cite. Each is declared beside the code that follows it."""

WORKS: dict[str, str] = {}


def cite(name: str, reference: str) -> str:
    """Declare a work, and give its `name` back. A sentence that has the name in parentheses gets the reference."""
    WORKS[name] = reference
    return name
