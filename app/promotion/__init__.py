"""Move an alias of the registry to a study's ensemble, behind a gate; and move it back."""

from foldwise.promotion.entry import Promotion, Refused, promote, rollback

__all__ = ["Promotion", "Refused", "promote", "rollback"]
