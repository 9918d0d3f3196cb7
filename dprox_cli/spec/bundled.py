"""The example specs that ship with dprox."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def bundled_specs() -> dict[str, Path]:
    """By name. A wheel holds them inside the package, a checkout beside it."""
    folder = _PACKAGE / "specs" if (_PACKAGE / "specs").is_dir() else _PACKAGE.parent / "specs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}
