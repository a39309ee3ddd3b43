"""The two outcomes that are the user's to act on."""


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the row and the cause."""


class CannotCertify(Exception):
    """The labels do not prove the promise. Either figure is None where there is none to give."""

    def __init__(
        self,
        message: str,
        reachable_risk: float | None = None,
        labels_needed: int | None = None,
    ) -> None:
        super().__init__(message)
        self.reachable_risk, self.labels_needed = reachable_risk, labels_needed
