"""An environment's settings."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path

CONFIG = Path(__file__).parent.parent / "config"


@dataclass(frozen=True)
class Settings:
    sender: str
    relay_token: str | None


def load(environment: str) -> Settings:
    """Refuses to use the mail relay without its token, since replies would be lost silently."""
    mail = tomllib.loads((CONFIG / f"{environment}.toml").read_text())["mail"]
    token = os.environ.get("MAIL_RELAY_TOKEN")
    if mail["transport"] == "relay" and not token:
        raise RuntimeError(f"config/{environment}.toml needs the secret MAIL_RELAY_TOKEN")
    return Settings(mail["sender"], token)
