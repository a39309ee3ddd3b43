"""The recorded runs of language models, which the study keeps apart from the rest."""

from postabs.data.shipped import RECORDED
from postabs.experiment.record import Run, load_runs

LANGUAGE_MODELS = "language-models"  # their folder, within the study's


def load_language_runs() -> dict[str, Run]:
    """Open the recorded runs of language models. No model is needed.

    Returns:
        Each `Run`, by its model and set, such as "flan-SQuAD" or "smol-SQuAD".

    Example:
        >>> postabs.load_language_runs()["flan-SQuAD"].result().summary()
    """
    return load_runs(RECORDED / LANGUAGE_MODELS)
