"""What a model folder's scores depend on besides its weights."""

import hashlib
from pathlib import Path

from postabs.io.storage import MANIFEST, fingerprint

# Named one by one, so that notes and results may be added to the folder.
_SETUP_FILES = (
    MANIFEST,
    "config.json",
    "generation_config.json",
    "*.safetensors.index.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "*.model",
    "chat_template.*",
)


def setup_checksum(folder: Path) -> str:
    """A checksum of a model folder's config, tokenizer and manifest.

    A folder's revision covers only its weights, so store and compare both.
    """
    digests = {}
    for pattern in _SETUP_FILES:
        for path in folder.glob(pattern):
            # git changes line ends when it checks a folder out on Windows.
            content = path.read_bytes().replace(b"\r\n", b"\n")
            digests[path.name] = hashlib.sha256(content).hexdigest()
    return fingerprint(digests)
