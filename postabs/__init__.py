"""Selective question answering: abstain, re-attempt, and certify the error rate."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `import postabs` is instant and analysis never loads torch.
_EXPORTS = {
    "data.errors": ["CannotCertify", "InputError"],
    "data.questions": ["load"],
    "data.sheets": ["write_table"],
    "evaluation.certificate": ["Certificate"],
    "evaluation.matching": ["grade"],
    "evaluation.squad": ["squad_scores", "tau_table"],
    "methods.base": ["Method", "best"],
    "methods.calibrator": ["Calibrator"],
    "methods.cascade": ["Cascade"],
    "methods.ensemble": ["EnsembleMax", "EnsembleMean"],
    "methods.human": ["HumanIntervention", "HumanOnREToP"],
    "methods.merge": ["Merge"],
    "methods.reranker": ["Reranker"],
    "methods.retop": ["REToP"],
    "models.reader": ["Reader"],
    "models.train_reader": ["train_reader"],
    "models.train_retop": ["train_retop"],
    "explorer": ["Explorer"],
    "outputs": ["evaluate_outputs"],
    "result": ["Result", "evaluate"],
    "review": ["Review"],
    "reviewer": ["Reviewer"],
    "runs": ["Run", "load_runs", "run"],
    "system": ["System"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'postabs' has no attribute '{name}'")
    return getattr(importlib.import_module(f"postabs.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
