"""A system on disk: JSON and safetensors, with every model pinned as it was certified.

The manifest's `seal` is a checksum of the sections below. Format 2 added `setups`, the
checksums of what else the scores depend on, the plan, the adapter and the baseline, and
changed the strict normaliser.
"""

import ast
import inspect
import json
import re
import shutil
import textwrap
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from postabs.data.text import format_1_normaliser
from postabs.deploy.audit.baseline import Baseline
from postabs.deploy.frozen import Frozen, Settings
from postabs.deploy.learning import is_adapted
from postabs.deploy.planning.plan import Plan
from postabs.errors import InputError
from postabs.evaluation.certificate import SPANS, Certificate
from postabs.io.model_setup import setup_checksum
from postabs.io.moved import find_model, is_local
from postabs.io.storage import (
    MANIFEST,
    fingerprint,
    read_manifest,
    using_manifest,
    writing_folder,
)
from postabs.methods.base import Method
from postabs.methods.learned.base import Learned
from postabs.methods.naming import BUILT_IN, import_name, settings_of
from postabs.methods.provenance import HasModel, provenance_of
from postabs.methods.registry import make_method
from postabs.models.any_reader import can_be_remade, remake_reader
from postabs.models.base_reader import INT8, BaseReader
from postabs.models.reader_kinds import ADAPTED, is_users_class, kind_of
from postabs.models.saved import is_saved

_SEALED = {
    1: ("frozen", "stages", "certificate"),
    2: ("frozen", "stages", "certificate", "setups"),
}
_MODEL_SETTING = re.compile(r"(?<=model=)[^,+]+")  # as in "retop,model=DIR"


@dataclass(frozen=True)
class Saved:
    """What a folder held, with its models found and checked."""

    reader: BaseReader
    methods: dict[str, Method]
    frozen: Frozen
    certificate: Certificate


def _revisions(method: Method) -> list[Any]:
    provenance = provenance_of(method)
    return [provenance.revision, provenance.uses]


def _code_checksum(method: Method) -> str | None:
    """Of a user's class, comments and layout aside. None if its source is not kept."""
    try:
        source = inspect.getsource(type(method))
        return fingerprint(ast.unparse(ast.parse(textwrap.dedent(source))))
    except (OSError, TypeError, SyntaxError):
        return None


def setups(reader: BaseReader, methods: dict[str, Method]) -> dict[str, str | None]:
    """Checksums of what the scores depend on besides settings and weights.

    Each is under the words that name it in a message.
    """
    found: dict[str, str | None] = {}
    models = {"the reader": reader.settings["name"]}
    if is_adapted(reader):
        found["the adapter's manifest"] = reader.setup
    if is_users_class(models["the reader"]):
        found["the code of the reader"] = reader.setup
    for name, method in methods.items():
        if import_name(method) not in BUILT_IN:
            found[f"the code of {name}"] = _code_checksum(method)
        if isinstance(method, Learned):
            inputs = [list(method.fitted.importance), method.fitted.no_answer]
            found[f"the list of features of {name}"] = fingerprint(inputs)
        elif isinstance(method, HasModel):
            models[name] = method.model
            if is_users_class(method.model):
                found[f"the code of the reader of {name}"] = method.provenance().setup
    precisions = [settings_of(method).get("precision") for method in methods.values()]
    if INT8 in (reader.precision, *precisions):
        from postabs.models.int8 import arithmetic_checksum

        found["the int8 arithmetic of this CPU and runtime"] = arithmetic_checksum()
    for name, model in models.items():
        if is_local(model):
            found[f"the config or tokenizer of {name}"] = setup_checksum(Path(model))
    return found


def _check_storable(name: str, method: Method) -> None:
    settings = settings_of(method)
    try:
        json.dumps(settings)
        make_method(import_name(method), settings)
    except (TypeError, InputError) as error:
        raise InputError(
            f"{name}: cannot be saved, as plain settings do not make it again ({error})"
        ) from None
    fits_itself = hasattr(method, "fit") and not isinstance(method, Learned)
    if fits_itself and len(vars(method)) > len(settings):
        raise InputError(
            f"{name}: cannot be saved, as what it fitted is not among its settings"
        )


def _draw(certificate: Certificate, folder: Path) -> None:
    from matplotlib.figure import Figure

    from postabs import plots

    axes = Figure(layout="constrained").subplots()
    plots.save(plots.certificate(certificate, axes), "certificate", folder)
    if certificate.plan:
        axes = Figure(layout="constrained").subplots()
        plots.save(plots.coverage_against_cost(certificate, axes), "plan", folder)


def write(
    folder: Path,
    reader: BaseReader,
    methods: dict[str, Method],
    frozen: Frozen,
    certificate: Certificate,
) -> None:
    """Write a certified system in the newest format."""
    if not can_be_remade(reader):
        raise InputError(
            f"{reader.name}: an object cannot be saved; put its class in a module, and "
            "give the reader as 'module:Class'"
        )
    try:
        json.dumps(reader.settings)
    except TypeError as error:
        raise InputError(f"{reader.name}: cannot be saved ({error})") from None
    stages = {}
    for name, method in methods.items():
        _check_storable(name, method)
        stages[name] = {"method": import_name(method), "revisions": _revisions(method)}
    manifest: dict[str, Any] = {
        "frozen": asdict(frozen),
        "stages": stages,
        "certificate": certificate.to_json(),
        "setups": setups(reader, methods),
    }
    manifest["seal"] = fingerprint(manifest)
    with writing_folder(folder, "system", manifest) as scratch:
        (scratch / "certificate.txt").write_text(f"{certificate}\n", encoding="utf-8")
        _draw(certificate, scratch)
        if is_adapted(reader):
            shutil.copytree(vars(reader)["folder"], scratch / ADAPTED)
        for number, method in enumerate(methods.values(), 1):
            if isinstance(method, Learned):
                method.save(scratch / f"stage-{number}")


def _check_seal(folder: Path, manifest: dict[str, Any]) -> None:
    sealed = {key: manifest[key] for key in _SEALED[manifest["format"]]}
    # A checksum ignores the order of keys, but the certificate lists the stages.
    table = manifest["certificate"]["stages"]
    rows = zip(table["kind"], table["stage"], strict=True)
    certified = [stage for kind, stage in rows if kind == SPANS]
    plan = manifest["frozen"].get("plan")
    dropped = plan["dropped"] if plan else []
    asked = [stage for stage in manifest["stages"] if stage not in dropped]
    settings = manifest["frozen"]["settings"]
    if settings["maxprob"]:  # a log's reader is a stage for each of its models
        is_log = is_saved(settings["reader"]["name"])
        own = len(settings["reader"]["models"]) if is_log else 1
        certified = certified[own:]
    if fingerprint(sealed) != manifest["seal"] or asked != certified:
        raise InputError(
            f"{folder / MANIFEST}: was edited, so its thresholds no longer hold; "
            "fit again"
        )


def _located(model: str, folder: Path, revisions: Collection[str | None]) -> str:
    """A model's name, or where its folder now is."""
    found = find_model(model, folder, revisions)
    if is_local(found) and not Path(found).is_dir():
        raise InputError(
            f"{folder}: needs the model that was in {model}; put that folder back, "
            "or beside this one"
        )
    return found


def _open_stage(
    folder: Path, number: int, stage: dict[str, Any], settings: dict[str, Any]
) -> Method:
    """A stage's method, with the paths of its models as they are now."""
    revision, used_revisions = stage["revisions"]
    if used_revisions:

        def new_path(old: re.Match[str]) -> str:
            return _located(old[0], folder, used_revisions.values())

        uses = [_MODEL_SETTING.sub(new_path, use) for use in settings["uses"]]
        settings = settings | {"uses": uses}
    method = make_method(stage["method"], settings)
    if isinstance(method, Learned):
        method.model = str((folder / f"stage-{number}").resolve())
    elif isinstance(method, HasModel):
        method.model = _located(method.model, folder, [revision])
        _check_reads_questions(method.model, folder)
    return method


def _check_reads_questions(name: str, folder: Path) -> None:
    """A folder may name any class, and that of a file has a `read` too."""
    if not is_users_class(name):
        return
    read = vars(kind_of(name)).get("read") or getattr(kind_of(name), "read", None)
    if inspect.isfunction(read):
        try:
            inspect.signature(read).bind("self")
        except TypeError:
            return  # it wants the questions, as a reader does
    elif isinstance(read, staticmethod | classmethod):
        return
    raise InputError(f"{folder}: '{name}' is no reader, whose `read` takes questions")


def _open_reader(
    folder: Path, settings: dict[str, Any], device: str | None
) -> BaseReader:
    options = dict(settings["reader"])
    name = options.pop("name")
    if name == ADAPTED:
        from postabs.models.adapted import AdaptedReader

        return AdaptedReader((folder / ADAPTED).resolve(), device=device, **options)
    name = _located(name, folder, [settings["revision"]])
    _check_reads_questions(name, folder)
    return remake_reader({"name": name} | options, device)


def _changed(folder: Path, what: str) -> InputError:
    return InputError(f"{folder}: {what} is not the one that was certified; fit again")


def read(folder: Path, device: str | None) -> Saved:
    """Open a system of any format, unless it or one of its models has changed."""
    manifest = read_manifest(folder, "system")
    with using_manifest(folder):
        _check_seal(folder, manifest)
    frozen = manifest["frozen"]
    settings = frozen["settings"]

    reader = _open_reader(folder, settings, device)
    if reader.revision != settings["revision"]:
        raise _changed(folder, f"the model of {reader.name}")
    methods = {}
    for number, (name, stage) in enumerate(manifest["stages"].items(), 1):
        methods[name] = _open_stage(folder, number, stage, settings["methods"][name])
        if _revisions(methods[name]) != stage["revisions"]:
            raise _changed(folder, f"the model of {name}")

    normaliser = frozen["normaliser"]
    if manifest["format"] == 1:
        normaliser = format_1_normaliser(normaliser)
    else:
        for what, checksum in setups(reader, methods).items():
            certified = manifest["setups"].get(what)
            if checksum and certified and checksum != certified:
                raise _changed(folder, what)
    as_certified = Frozen(
        settings=Settings(**settings),
        no_answer=frozen["no_answer"],
        normaliser=normaliser,
        passages=frozen.get("passages", "all"),
        abstain=tuple(frozen.get("abstain", ())),
        no_answer_text=frozen.get("no_answer_text"),
        plan=Plan.from_json(frozen["plan"]) if frozen.get("plan") else None,
        baseline=Baseline(**frozen["baseline"]) if frozen.get("baseline") else None,
    )
    certificate = Certificate.from_json(manifest["certificate"])
    return Saved(reader, methods, as_certified, certificate)
