"""From the name that a user gives to the files that it stands for."""

from pathlib import Path

from agmodel.config import Reading

LINKS_SUFFIX = "align"


def files_of(path: Path, reading: Reading) -> list[Path]:
    """The file alone, or for NAME.src or NAME the parallel files: sources, targets, any links."""
    suffixes = reading.source_suffix, reading.target_suffix, LINKS_SUFFIX
    if path.is_file() and path.suffix != f".{reading.source_suffix}":
        return [path]
    name = str(path).removesuffix(f".{reading.source_suffix}")
    sources, targets, links = (Path(f"{name}.{suffix}") for suffix in suffixes)
    if not (sources.is_file() and targets.is_file()):
        return [path]
    return [sources, targets, links] if links.is_file() else [sources, targets]
