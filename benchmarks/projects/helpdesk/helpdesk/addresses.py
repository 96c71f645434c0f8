"""Telling which mail addresses are the same customer."""


def canonical(sender: str) -> str:
    """The address without a display name or a `+label`, in lower case. All else is kept."""
    address = sender.rpartition("<")[2].strip().removesuffix(">").lower()
    local, _, domain = address.partition("@")
    if not local or not domain:
        raise ValueError(f"not a mail address: {sender!r}")
    return f"{local.partition('+')[0]}@{domain}"
