"""Names and amounts as people read them, the same in the terminal, the report and the exports."""

SIZE_UNITS = ("B", "kB", "MB", "GB", "TB", "PB")


def printable(text: str) -> str:
    """Spell out control and direction characters."""
    return text if text.isprintable() else "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def size_text(amount: float) -> str:
    """In powers of 1,000, as operators count traffic."""
    for unit in SIZE_UNITS:
        if amount < 999.5 or unit == SIZE_UNITS[-1]:
            break
        amount /= 1000
    return f"{amount:.3g} {unit}"


def traffic_text(amount: int, measure: str) -> str:
    return size_text(amount) if measure == "bytes" else f"{amount:,}"


def percent(share: float) -> str:
    """Never rounds a few to none, or most to all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.995 < share < 1:
        return ">99%"
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def plural(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
