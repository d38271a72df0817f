"""Users' text, made safe for a terminal and for XML."""


def printable(text: str) -> str:
    """Spells out the control characters, which a terminal would obey and XML cannot hold."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
