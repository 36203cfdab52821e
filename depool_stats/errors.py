"""The errors that users are meant to read."""


class InputError(ValueError):
    """Wrong input. The message names the cause and the cure; the command exits with 2."""

    @classmethod
    def listing(cls, heading: str, problems: list[str]) -> "InputError":
        """One error for many problems, so that they can all be fixed in one go."""
        return cls("\n".join([heading, *(f"  - {problem}" for problem in problems)]))


class OperationError(RuntimeError):
    """The input was right but the work could not be done; the command exits with 1."""
