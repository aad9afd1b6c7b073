"""Writes the shipped model `stretch`, which is a header with no weights."""

from pathlib import Path

import edgeadapt
from edgeadapt.formats.model_file import ModelFile, ModelHeader, write_model

HEADER = ModelHeader(
    kind="angle", channel_sets=[[]], units="any", rate_hz=50, settings={"method": "untrained"}
)

if __name__ == "__main__":
    path = Path(edgeadapt.__file__).parent / "models" / "stretch.safetensors"
    write_model(path, ModelFile("stretch", HEADER, {}))
