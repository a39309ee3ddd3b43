"""A system on disk: JSON and safetensors, with every model pinned to the revision that was certified."""

import json
from pathlib import Path
from typing import Any

from postabs.errors import InputError
from postabs.evaluation.certificate import Certificate
from postabs.io.storage import MANIFEST, fingerprint, read_manifest, writing_folder
from postabs.methods.base import Method
from postabs.methods.learned.base import Learned
from postabs.methods.naming import import_name, settings_of
from postabs.methods.provenance import provenance_of
from postabs.methods.registry import make_method


def _revisions(method: Method) -> list[Any]:
    provenance = provenance_of(method)
    return [provenance.revision, provenance.uses]


def _check_storable(name: str, method: Method) -> None:
    try:
        json.dumps(settings_of(method))
        make_method(import_name(method), settings_of(method))
    except (TypeError, InputError) as error:
        raise InputError(
            f"{name}: cannot be saved, as plain settings do not make it again ({error})"
        ) from None
    if (
        hasattr(method, "fit")
        and not isinstance(method, Learned)
        and len(vars(method)) > len(settings_of(method))
    ):
        raise InputError(
            f"{name}: cannot be saved, as what it fitted is not among its settings"
        )


def _draw(certificate: Certificate, folder: Path) -> None:
    from matplotlib.figure import Figure

    from postabs import plots

    plots.save(
        plots.certificate(certificate, Figure(layout="constrained").subplots()),
        "certificate",
        folder,
    )


def write(
    folder: Path,
    reader: Any,
    methods: dict[str, Method],
    frozen: dict[str, Any],
    certificate: Certificate,
) -> None:
    if reader.revision is None:
        raise InputError(
            f"{reader.name}: only a system whose reader is a postabs.Reader can be saved"
        )
    stages = {}
    for name, method in methods.items():
        _check_storable(name, method)
        stages[name] = {"method": import_name(method), "revisions": _revisions(method)}
    manifest = {
        "frozen": frozen,
        "stages": stages,
        "certificate": certificate.to_json(),
    }
    with writing_folder(
        folder, "system", manifest | {"seal": fingerprint(manifest)}
    ) as scratch:
        (scratch / "certificate.txt").write_text(f"{certificate}\n", encoding="utf-8")
        _draw(certificate, scratch)
        for number, method in enumerate(methods.values(), 1):
            if isinstance(method, Learned):
                method.save(scratch / f"stage-{number}")


def read(
    folder: Path, device: str | None
) -> tuple[Any, dict[str, Method], dict[str, Any], Certificate]:
    manifest = read_manifest(folder, "system")
    stored = {key: manifest.get(key) for key in ("frozen", "stages", "certificate")}
    if fingerprint(stored) != manifest.get("seal"):
        raise InputError(
            f"{folder / MANIFEST}: was edited, so its thresholds no longer hold; fit again"
        )
    from postabs.models.reader import Reader

    settings, methods = manifest["frozen"]["settings"], {}
    reader = Reader(**settings["reader"], device=device)
    changed = [reader.name] if reader.revision != settings["revision"] else []
    for number, (name, stage) in enumerate(manifest["stages"].items(), 1):
        methods[name] = method = make_method(stage["method"], settings["methods"][name])
        if isinstance(method, Learned):
            method.model = str((folder / f"stage-{number}").resolve())
        changed += [name] if _revisions(method) != stage["revisions"] else []
    if changed:
        raise InputError(
            f"{folder}: the model of {changed[0]} is not the one that was certified; fit again"
        )
    return (
        reader,
        methods,
        manifest["frozen"],
        Certificate.from_json(manifest["certificate"]),
    )
